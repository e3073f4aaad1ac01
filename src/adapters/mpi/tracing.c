#include "adapters/mpi/tracing.h"

#include "adapters/mpi/requests.h"

enum {
    ANY = -3
};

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

static bool has_wildcard(const struct trace_item *item)
{
    return item->peer == ANY || item->tag == ANY;
}

// Collectives are in one order, whatever their roots.
static void number_collective(struct trace_item *item)
{
    int64_t root = item->peer;
    item->peer = 0;
    number(item);
    item->peer = root;
}

// MPI matches receives in the order of their posting. A wildcard's channel is known only at its
// end.
void mpi_trace_start(struct mpi_call *call, struct traced_request *request)
{
    struct trace_item *item = &request->item;
    const struct ledger_site *site = call->measured.site;
    if (item->kind == TRACE_ITEM_NONE)
        return;
    item->origin = 0;
    if (item->kind == TRACE_ITEM_COLLECTIVE)
        number_collective(item);
    else if (!has_wildcard(item))
        number(item);
    if (item->kind == TRACE_ITEM_SEND)
        trace_item(site, item);
    item->origin = site ? site->trace_name : 0;
    request->started = call->measured.began;
    request->active = true;
}

static void follow(struct mpi_call *call, const struct trace_item *item)
{
    struct traced_request traced = {.item = *item, .comm = call->comm};
    if (call->plan) {
        call->plan->traced = traced;
        return;
    }
    mpi_trace_start(call, &traced);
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
    struct trace_item item =
        item_on(&call->comm, TRACE_ITEM_RECEIVE, peer, tag == MPI_ANY_TAG ? ANY : tag, room);
    if (peer == MPI_ANY_SOURCE)
        item.peer = ANY;
    if (peer != MPI_PROC_NULL)
        follow(call, &item);
}

void mpi_trace_received(struct mpi_call *call, const MPI_Status *status, uint64_t bytes)
{
    if (status->MPI_SOURCE == MPI_PROC_NULL)
        return;
    struct trace_item item =
        item_on(&call->comm, TRACE_ITEM_RECEIVE, status->MPI_SOURCE, status->MPI_TAG, bytes);
    number(&item);
    trace_item(call->measured.site, &item);
}

void mpi_trace_probed(struct mpi_call *call, const MPI_Status *status)
{
    if (status->MPI_SOURCE == MPI_PROC_NULL)
        return;
    struct trace_item item =
        item_on(&call->comm, TRACE_ITEM_RECEIVE, status->MPI_SOURCE, status->MPI_TAG, 0);
    item.sequence = trace_count(&item, 0, mpi.serial);
    item.kind = TRACE_ITEM_PROBE;
    trace_item(call->measured.site, &item);
}

void mpi_trace_collective(struct mpi_call *call)
{
    struct trace_item item = item_on(&call->comm, TRACE_ITEM_COLLECTIVE, call->root, 0, 0);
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

void mpi_trace_complete(const struct site_call *call, struct traced_request *request,
                        const MPI_Status *status, uint64_t bytes)
{
    struct trace_item item = request->item;
    request->active = false;
    if (!status) {
        if (item.kind == TRACE_ITEM_RECEIVE && !has_wildcard(&item))
            trace_count(&item, -1, mpi.serial);
        return;
    }
    if (item.kind == TRACE_ITEM_SEND) {
        item.kind = TRACE_ITEM_SEND_DONE;
        item.origin = 0;
    } else {
        item.posted = (int64_t)(call->began - request->started);
    }
    if (item.kind == TRACE_ITEM_RECEIVE)
        item.amount = (int64_t)bytes;
    if (has_wildcard(&item)) {
        item.peer = communicator_peer(&request->comm, status->MPI_SOURCE);
        item.tag = status->MPI_TAG;
        number(&item);
    }
    trace_item(call->site, &item);
}

int mpi_trace_new_context(const struct ledger_group *members)
{
    const struct trace_item made = {.group = trace_group_number(members)};
    return (int)trace_count(&made, 1, mpi.serial) + 1;
}
