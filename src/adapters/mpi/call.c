#include "adapters/mpi/call.h"

#include "adapters/mpi/requests.h"
#include "adapters/mpi/thread.h"

uint64_t mpi_bytes(MPI_Count count, MPI_Datatype type)
{
    struct mpi_thread *thread = count > 0 ? mpi_thread() : NULL;
    if (!thread)
        return 0;
    struct cached_type *cached = &thread->types[cache_place(HANDLE(type))];
    if (!cache_holds(&cached->key, HANDLE(type))) {
        cached->key = cache_key(HANDLE(type));
        if (mpi.Type_size_x(type, &cached->size) != MPI_SUCCESS || cached->size < 0)
            cached->size = 0;
    }
    return (uint64_t)count * (uint64_t)cached->size;
}

uint64_t mpi_bytes_in_status(const MPI_Status *status)
{
    int count = 0;
    mpi.Get_count(status, mpi.byte, &count);
    MPI_Count bytes = count;
    if (count == MPI_UNDEFINED)
        mpi.Get_elements_x(status, mpi.byte, &bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
}

bool mpi_was_cancelled(const MPI_Status *status)
{
    int cancelled = false;
    if (mpi.has_cancelled)
        mpi.Test_cancelled(status, &cancelled);
    return cancelled;
}

bool mpi_is_complete(MPI_Request handle, MPI_Status *status)
{
    int complete = false;
    *status = (MPI_Status){0};
    mpi.Request_get_status(handle, &complete, status);
    return complete;
}

int mpi_error_class(int code)
{
    int class = code;
    if (code != MPI_SUCCESS)
        mpi.Error_class(code, &class);
    return class;
}

void mpi_moved(struct mpi_call *call, uint64_t sent, uint64_t received)
{
    if (call->plan) {
        call->plan->sent += sent;
        call->plan->received += received;
    } else {
        call->measured.sent += sent;
        call->measured.received += received;
    }
}

// `listed` bytes go into the matrix of transfers.
static inline void transfer(struct mpi_call *call, int peer, uint64_t sent, uint64_t received,
                            uint64_t listed)
{
    if (peer == MPI_PROC_NULL)
        return;
    mpi_moved(call, sent, received);
    int32_t rank = communicator_peer(&call->comm, peer);
    if (call->plan)
        request_add_leg(call->plan, rank, listed);
    else
        site_transfer(call->measured.site, rank, listed);
}

void mpi_sent_to(struct mpi_call *call, int peer, uint64_t bytes)
{
    transfer(call, peer, bytes, 0, bytes);
}

void mpi_got_from(struct mpi_call *call, int peer, uint64_t bytes)
{
    transfer(call, peer, 0, bytes, bytes);
}

void mpi_exchanged_with(struct mpi_call *call, int peer, uint64_t sent, uint64_t received)
{
    transfer(call, peer, sent, received, sent);
}
