// Tells the trace who a call's partners were. Call these only in a traced run, once MPI has
// accepted the call. They go by its `request` and `plan`, to know whether it is over.
#pragma once

#include "adapters/mpi/call.h"
#include "runtime/trace/trace.h"

// What a request will tell the trace when it completes.
struct traced_request {
    struct trace_item item; // of no kind if there is nothing; peer and tag may be wildcards
    struct communicator comm;
    bool active;
    uint64_t started;
};

void mpi_trace_send(struct mpi_call *call, int peer, int tag, uint64_t bytes);
void mpi_trace_posted(struct mpi_call *call, int peer, int tag, uint64_t room);
void mpi_trace_received(struct mpi_call *call, const MPI_Status *status, uint64_t bytes);
void mpi_trace_probed(struct mpi_call *call, const MPI_Status *status);
void mpi_trace_collective(struct mpi_call *call);
void mpi_trace_lock(struct mpi_call *call, enum trace_item_kind kind, int peer);

// Of a persistent request.
void mpi_trace_start(struct mpi_call *call, struct traced_request *request);
// With no status, it has failed or was cancelled.
void mpi_trace_complete(const struct site_call *call, struct traced_request *request,
                        const MPI_Status *status, uint64_t bytes);

// A number that all members give to the next communicator or window of this group.
int mpi_trace_new_context(const struct ledger_group *members);
