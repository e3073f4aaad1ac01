#include "adapters/mpi/tracing.h"

#include "adapters/mpi/requests.h"
#include "runtime/sites/table.h"

static inline struct trace_item item_on(const struct communicator *comm, enum trace_item_kind kind,
                                        int peer, int tag, uint64_t bytes)
{
    return (struct trace_item){
        .kind = kind,
        .peer = communicator_peer(comm, peer),
        .tag = tag,
        .amount = (int64_t)bytes,
        .group = trace_group_number(comm->members),
        .context = comm->context,
    };
}

static inline void number(struct trace_item *item)
{
    item->sequence = trace_count(item, 1, mpi.serial);
}

// Collectives are in one order, whatever their roots.
static void number_collective(struct trace_item *item)
{
    int64_t root = item->peer;
    item->peer = 0;
    number(item);
    item->peer = root;
}

void mpi_trace_start(struct mpi_call *call, struct traced_request *request, MPI_Request handle)
{
    struct trace_item *item = &request->item;
    const struct ledger_site *site = call->measured.site;
    if (item->kind == TRACE_ITEM_NONE)
        return;
    item->origin = 0;
    if (item->kind == TRACE_ITEM_COLLECTIVE)
        number_collective(item);
    else if (item->kind == TRACE_ITEM_RECEIVE)
        request->receive = receive_post(item, &request->comm, handle);
    else
        number(item);
    if (item->kind == TRACE_ITEM_SEND)
        trace_item(site, item);
    item->origin = site ? site->trace_name : 0;
    request->started = call->measured.began;
    request->active = true;
    request->is_being_cancelled = false;
}

static void follow(struct mpi_call *call, const struct trace_item *item)
{
    struct traced_request traced = {.item = *item, .comm = call->comm};
    if (call->plan) {
        call->plan->traced = traced;
        return;
    }
    mpi_trace_start(call, &traced, *call->request);
    request_keep_traced(*call->request, &traced);
}

void mpi_trace_send(struct mpi_call *call, int peer, int tag, uint64_t bytes)
{
    if (peer == MPI_PROC_NULL)
        return;
    struct trace_item item = item_on(&call->comm, TRACE_ITEM_SEND, peer, tag, bytes);
    if (call->request) {
        follow(call, &item);
        return;
    }
    number(&item);
    trace_item(call->measured.site, &item);
}

void mpi_trace_posted(struct mpi_call *call, int peer, int tag, uint64_t room)
{
    struct trace_item item = item_on(&call->comm, TRACE_ITEM_RECEIVE, peer,
                                     tag == MPI_ANY_TAG ? RECEIVE_ANY : tag, room);
    if (peer == MPI_ANY_SOURCE)
        item.peer = RECEIVE_ANY;
    if (peer != MPI_PROC_NULL)
        follow(call, &item);
}

void mpi_trace_received(struct mpi_call *call, const MPI_Status *status, uint64_t bytes)
{
    if (status->MPI_SOURCE == MPI_PROC_NULL)
        return;
    struct trace_item item =
        item_on(&call->comm, TRACE_ITEM_RECEIVE, status->MPI_SOURCE, status->MPI_TAG, bytes);
    item.sequence = receives_number(&item, 1);
    trace_item(call->measured.site, &item);
}

void mpi_trace_probed(struct mpi_call *call, const MPI_Status *status)
{
    if (status->MPI_SOURCE == MPI_PROC_NULL)
        return;
    struct trace_item item =
        item_on(&call->comm, TRACE_ITEM_RECEIVE, status->MPI_SOURCE, status->MPI_TAG, 0);
    item.sequence = receives_number(&item, 0);
    item.kind = TRACE_ITEM_PROBE;
    trace_item(call->measured.site, &item);
}

void mpi_trace_collective(struct mpi_call *call)
{
    struct trace_item item = item_on(&call->comm, TRACE_ITEM_COLLECTIVE, call->root, 0, 0);
    // Members may start persistent collectives in different orders, so each is counted by itself.
    if (call->plan)
        item.context = mpi_trace_child_context(&call->comm);
    if (call->request) {
        // Alone, it is over at once, and its request may be one that all such calls share.
        if (call->comm.size > 1 || call->comm.inter)
            follow(call, &item);
        return;
    }
    number_collective(&item);
    trace_item(call->measured.site, &item);
}

void mpi_trace_lock(struct mpi_call *call, enum trace_item_kind kind, int peer)
{
    struct trace_item item = item_on(&call->comm, kind, peer, 0, 0);
    if (item.peer >= 0)
        trace_item(call->measured.site, &item);
}

void mpi_trace_cancel(struct traced_request *request)
{
    request->is_being_cancelled = true;
    receive_cancel(request->receive);
}

// A send's status says nothing else, and may be unwritten unless a cancel was asked for.
static bool withdraw_send(const struct traced_request *request, const MPI_Status *status)
{
    bool was_cancelled = request->item.kind == TRACE_ITEM_SEND && request->is_being_cancelled &&
                         status && mpi_was_cancelled(status);
    if (was_cancelled)
        trace_count(&request->item, -1, mpi.serial);
    return was_cancelled;
}

void mpi_trace_complete(const struct site_call *call, struct traced_request *request,
                        const MPI_Status *status, uint64_t bytes)
{
    struct trace_item item = request->item;
    struct receive *receive = request->receive;
    request->active = false;
    request->receive = NULL;
    if (withdraw_send(request, status))
        return;
    if (item.kind == TRACE_ITEM_SEND) {
        item.kind = TRACE_ITEM_SEND_DONE;
        item.origin = 0;
    } else {
        item.posted = (int64_t)(call->began - request->started);
    }
    if (item.kind == TRACE_ITEM_RECEIVE) {
        item.amount = (int64_t)bytes;
        receive_learn(receive, status);
        if (!receive_end(receive, &item))
            return;
    }
    trace_item(call->site, &item);
}

void mpi_trace_drop(struct traced_request *request, const MPI_Status *status)
{
    withdraw_send(request, status);
    if (status)
        receive_learn(request->receive, status);
    receive_abandon(request->receive);
    request->active = false;
    request->receive = NULL;
}

// Contexts are positive, since 0 is the world's.
static int next_context(uint64_t origin)
{
    const struct trace_item made = {.context = (int64_t)(origin >> 8)};
    return (int)(hash_mix(origin, (uint64_t)trace_count(&made, 1, mpi.serial)) >> 33) ?: 1;
}

int mpi_trace_child_context(const struct communicator *parent)
{
    return next_context(hash_mix(UINT64_C(1) << 33, (uint64_t)parent->context));
}

int mpi_trace_labelled_context(const struct ledger_group *members, uint64_t label)
{
    uint64_t origin = hash_mix(UINT64_C(1) << 32, label);
    for (uint32_t i = 0; members && i < members->range_count; i++) {
        const struct rank_range *range = &members->ranges[i];
        origin = hash_mix(hash_mix(origin, (uint32_t)range->first),
                          (uint64_t)range->count << 32 | (uint32_t)range->stride);
    }
    return next_context(origin);
}
