// Follows requests whose bytes are known late. A receive's come when it completes, and go to the
// site that posted it. A persistent request's count at each start.
#pragma once

#include "adapters/mpi/call.h"
#include "adapters/mpi/handles.h"
#include "adapters/mpi/thread.h"
#include "adapters/mpi/tracing.h"

struct request_leg {
    struct request_leg *next;
    int32_t peer;
    uint64_t bytes;
};

struct request {
    struct handle_entry entry;
    bool persistent;
    bool receives;
    bool cancellable;         // Open MPI does not fill in that part of a file request's status
    uint64_t room;            // of a receive's buffer
    struct ledger_site *site; // that awaits a receive's bytes, or NULL
    uint64_t sent;            // these are of each start
    uint64_t received;
    struct request_leg *legs; // kept for the entry's next user
    struct request_leg **end; // the link after the last leg that is in use
    struct traced_request traced;
};

// One call of the wait and test families.
struct completion {
    int count;            // 0 if nothing is followed
    MPI_Request *handles; // as they were before it
    const MPI_Request *requests;
    const MPI_Status *statuses;
};

void request_keep_traced(MPI_Request handle, const struct traced_request *traced);
// Makes `call` tell the new persistent request what it would move.
void request_plan(struct mpi_call *call, MPI_Request handle);
void request_add_leg(struct request *request, int32_t peer, uint64_t bytes);
// For a receive that `call` has posted or planned.
void request_expect(struct mpi_call *call, MPI_Request handle, uint64_t room);
void requests_start(struct mpi_call *call, int count, const MPI_Request *handles);
// Before MPI is asked to cancel it.
void request_cancel(const MPI_Request *handle);
// MPI has told that `done` of them are complete: those at `indexes`, or else the first. The program
// may now free them, and never wait for them.
void requests_seen_complete(const struct site_call *call, const MPI_Request *handles, int done,
                            const int *indexes, const MPI_Status *statuses);
// Before MPI frees it. Nobody will learn the size of a receive that is still pending, so its
// buffer's counts.
void request_forget(const MPI_Request *handle);

// Room for the statuses of a call whose program ignores them, or else `statuses`.
MPI_Status *statuses_for(MPI_Status *statuses, int count);

// With several threads in MPI, a call claims the requests that it may complete.
void completion_move_claims(const struct completion *completion, const void *from, const void *to);

// Gives the statuses to pass to MPI: ours, if the program's are `ignored`.
__attribute__((always_inline)) static inline MPI_Status *
completion_begin(struct completion *completion, int count, const MPI_Request *requests,
                 MPI_Status *statuses, int status_count, const MPI_Status *ignored)
{
    completion->count = 0;
    if (count <= 0 || !requests)
        return statuses;
    size_t handles_size = (size_t)count * sizeof(MPI_Request);
    size_t own_count = statuses == ignored ? (size_t)status_count : 0;
    char *room = mpi_scratch(handles_size + own_count * sizeof *statuses);
    if (!room)
        return statuses;
    if (own_count)
        statuses = (MPI_Status *)room;
    MPI_Request *handles = (MPI_Request *)(room + own_count * sizeof *statuses);
    for (int i = 0; i < count; i++)
        handles[i] = requests[i];
    *completion = (struct completion){count, handles, requests, statuses};
    if (!mpi.serial)
        completion_move_claims(completion, NULL, completion);
    return statuses;
}

// `done` requests have completed: those at `indexes`, or else the first.
void completion_settle(struct completion *completion, const struct site_call *call, int result,
                       int done, const int *indexes);

// The same, at no cost to a test that has found nothing.
static inline void completion_end(struct completion *completion, const struct site_call *call,
                                  int result, int done, const int *indexes)
{
    IF_TRACED(if (result == MPI_SUCCESS && completion->count) receives_wait_ends());
    // MPI_Testany succeeds when all its requests are null, and then names none.
    bool has_found = done > 1 || (done == 1 && (!indexes || *indexes >= 0));
    if (has_found || result != MPI_SUCCESS || !mpi.serial)
        completion_settle(completion, call, result, done, indexes);
}

// A message that was too long for its buffer has been received all the same.
static inline bool has_statuses(int result)
{
    if (result == MPI_SUCCESS)
        return true;
    int class = mpi_error_class(result);
    return class == MPI_ERR_IN_STATUS || class == MPI_ERR_TRUNCATE;
}
