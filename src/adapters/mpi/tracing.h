// Tells the trace who a call's partners were. Call these only in a traced run, once MPI has
// accepted the call. They go by its `request` and `plan`, to know whether it is over.
#pragma once

#include "adapters/mpi/call.h"
#include "adapters/mpi/receives.h"

// What a request will tell the trace when it completes.
struct traced_request {
    struct trace_item item; // of no kind if there is nothing; peer and tag may be wildcards
    struct communicator comm;
    struct receive *receive; // while a receive is active
    bool active;
    bool is_being_cancelled;
    uint64_t started;
};

void mpi_trace_send(struct mpi_call *call, int peer, int tag, uint64_t bytes);
void mpi_trace_posted(struct mpi_call *call, int peer, int tag, uint64_t room);
void mpi_trace_received(struct mpi_call *call, const MPI_Status *status, uint64_t bytes);
void mpi_trace_probed(struct mpi_call *call, const MPI_Status *status);
void mpi_trace_collective(struct mpi_call *call);
void mpi_trace_lock(struct mpi_call *call, enum trace_item_kind kind, int peer);

// Of a persistent request.
void mpi_trace_start(struct mpi_call *call, struct traced_request *request, MPI_Request handle);
// These three are for a request that is active, and the last two end that.
void mpi_trace_cancel(struct traced_request *request);
void mpi_trace_complete(const struct site_call *call, struct traced_request *request,
                        const MPI_Status *status, uint64_t bytes);
// It was freed, or has failed. The status may be NULL.
void mpi_trace_drop(struct traced_request *request, const MPI_Status *status);

// Contexts tell communicators apart without any message. Calls that are collective over one parent
// come in the same order on all its members, whatever they do on others in between, so a child's
// context is a hash of its parent's and of how many children came before. One that has no such
// parent is counted among those with the same members and label.
int mpi_trace_child_context(const struct communicator *parent);
int mpi_trace_labelled_context(const struct ledger_group *members, uint64_t label);
