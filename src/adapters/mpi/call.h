// One wrapped call, and what it has moved.
//
// Arguments are looked at only after MPI has accepted them, and only those that it reads itself.
#pragma once

#include "adapters/mpi/communicators.h"

struct library;

#define WARN_ONCE(message)                                     \
    do {                                                       \
        static bool warned;                                    \
        if (!__atomic_test_and_set(&warned, __ATOMIC_RELAXED)) \
            sites_warn(message, NULL);                         \
    } while (0)

struct mpi_call {
    struct site_call measured;
    MPI_Comm handle; // set only for a call on a communicator
    struct communicator comm;
    struct request *plan;       // the persistent request that is being made, which is told instead
    const MPI_Request *request; // these two are set only in a traced run
    int root;
    MPI_Status status; // stands in for MPI_STATUS_IGNORE
};

// False if the wrappers already lead to another library.
bool mpi_wrap_calls(const struct library *library);
bool mpi_wrap_large_calls(const struct library *library);

// The datatype is not touched if there is no element.
uint64_t mpi_bytes(MPI_Count count, MPI_Datatype type);
uint64_t mpi_bytes_in_status(const MPI_Status *status);
bool mpi_was_cancelled(const MPI_Status *status);
// Asks about a request that no other thread can be using, and leaves it to the program.
bool mpi_is_complete(MPI_Request handle, MPI_Status *status);
int mpi_error_class(int code);

// Bytes that have no one peer.
void mpi_moved(struct mpi_call *call, uint64_t sent, uint64_t received);
// These take a rank of the call's communicator or window, or MPI_PROC_NULL.
void mpi_sent_to(struct mpi_call *call, int peer, uint64_t bytes);
void mpi_got_from(struct mpi_call *call, int peer, uint64_t bytes);
// A one-sided call that sends and fetches.
void mpi_exchanged_with(struct mpi_call *call, int peer, uint64_t sent, uint64_t received);

// For one that was made out of our sight, after its first successful use.
static inline void mpi_learn_communicator(struct mpi_call *call)
{
    if (!call->comm.size && call->handle != mpi.comm_null)
        call->comm = communicator_learn(call->handle, LABEL_UNSEEN);
}

// The status to pass to MPI in place of the program's.
static inline MPI_Status *mpi_status_for(struct mpi_call *call, MPI_Status *status)
{
    if (status != MPI_STATUS_IGNORE)
        return status;
    call->status = (MPI_Status){0};
    return &call->status;
}
