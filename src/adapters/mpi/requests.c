// Such requests are kept in a table by their handles, in shards that each have a lock. A call that
// may complete requests first copies their handles, since MPI overwrites them, and passes statuses
// of our own if the program ignores them. Afterwards each completed request is looked up by its old
// handle, and the size in its status is added to the site that posted it.
#include "adapters/mpi/requests.h"

#include "adapters/mpi/thread.h"
#include "base/macros.h"

static struct handle_table followed;

static struct request *add(struct handle_shard *shard, MPI_Request handle)
{
    struct request *request = (struct request *)shard_add(shard, HANDLE(handle), sizeof *request);
    if (request) {
        // The handle's last request may have ended out of our sight.
        if (request->traced.active)
            mpi_trace_drop(&request->traced, NULL);
        request->persistent = request->receives = false;
        request->site = NULL;
    }
    return request;
}

static struct request *follow(MPI_Request handle)
{
    struct handle_shard *shard = shard_lock(&followed, HANDLE(handle));
    struct request *request = add(shard, handle);
    shard_unlock(shard);
    return request;
}

// Sends that are complete at once all get one handle, in every thread, so this is done locked.
void request_keep_traced(MPI_Request handle, const struct traced_request *traced)
{
    struct handle_shard *shard = shard_lock(&followed, HANDLE(handle));
    struct request *request =
        (struct request *)shard_find(shard, HANDLE(handle), NULL) ?: add(shard, handle);
    if (request && request->traced.active)
        mpi_trace_drop(&request->traced, NULL);
    if (request)
        request->traced = *traced;
    else
        receive_abandon(traced->receive);
    shard_unlock(shard);
}

void request_plan(struct mpi_call *call, MPI_Request handle)
{
    struct request *request = call->plan = follow(handle);
    if (request) {
        request->persistent = true;
        request->traced.item.kind = TRACE_ITEM_NONE;
        request->sent = request->received = 0;
        request->end = &request->legs;
    }
}

void request_add_leg(struct request *request, int32_t peer, uint64_t bytes)
{
    struct request_leg *leg = *request->end ?: mpi_allocate(sizeof *leg);
    if (!leg)
        return;
    leg->peer = peer;
    leg->bytes = bytes;
    *request->end = leg;
    request->end = &leg->next;
}

void request_expect(struct mpi_call *call, MPI_Request handle, uint64_t room)
{
    struct request *request = !room ? NULL : call->plan ?: follow(handle);
    if (request) {
        request->receives = true;
        request->cancellable = call->handle != mpi.comm_null;
        request->room = room;
        request->site = call->plan ? NULL : call->measured.site;
    }
}

void requests_start(struct mpi_call *call, int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++) {
        struct handle_shard *shard = shard_lock(&followed, HANDLE(handles[i]));
        struct request *request = (struct request *)shard_find(shard, HANDLE(handles[i]), NULL);
        shard_unlock(shard);
        if (!request || !request->persistent) {
            WARN_ONCE("MPI_Start lacks the bytes and partners of some requests, which were made by "
                      "a call that is not measured");
            continue;
        }
        mpi_moved(call, request->sent, request->received);
        IF_TRACED(mpi_trace_start(call, &request->traced, handles[i]));
        request->site = request->receives ? call->measured.site : NULL;
        for (struct request_leg **link = &request->legs; link != request->end;
             link = &(*link)->next)
            site_transfer(call->measured.site, (*link)->peer, (*link)->bytes);
    }
}

static void credit(struct request *request, uint64_t bytes)
{
    if (mpi.serial)
        request->site->received_later += bytes;
    else
        __atomic_add_fetch(&request->site->received_later, bytes, __ATOMIC_RELAXED);
}

// With no status, it has failed. For a cancelled one, MPICH leaves an earlier size in the status.
static void settle(struct request *request, const MPI_Status *status)
{
    if (request->site && status && !(request->cancellable && mpi_was_cancelled(status)))
        credit(request, MIN_OF(mpi_bytes_in_status(status), request->room));
    request->site = NULL;
}

// If another thread is waiting for it, that wait will tell how it ended.
void request_cancel(const MPI_Request *handle)
{
    mpi.has_cancelled = true;
    if (!handle || !trace_is_on)
        return;
    struct handle_shard *shard = shard_lock(&followed, HANDLE(*handle));
    struct request *request = (struct request *)shard_find(shard, HANDLE(*handle), NULL);
    if (request && request->traced.active)
        mpi_trace_cancel(&request->traced);
    shard_unlock(shard);
}

// Whether the way in which it ends matters to a site's bytes or to the trace.
static bool is_in_doubt(const struct request *request)
{
    const struct traced_request *traced = &request->traced;
    return (request->site && request->cancellable) ||
           (traced->active && (traced->receive || traced->is_being_cancelled));
}

void request_forget(const MPI_Request *handle)
{
    if (!handle)
        return;
    struct handle_shard *shard = shard_lock(&followed, HANDLE(*handle));
    struct request *request = (struct request *)shard_find(shard, HANDLE(*handle), NULL);
    MPI_Status status, *known = NULL;
    if (request && is_in_doubt(request)) {
        // MPI may call the program back, and so come here again.
        shard_unlock(shard);
        known = mpi_is_complete(*handle, &status) ? &status : NULL;
        shard_lock(&followed, HANDLE(*handle));
        request = (struct request *)shard_find(shard, HANDLE(*handle), NULL);
    }
    if (request) {
        if (request->site && !known)
            credit(request, request->room);
        settle(request, known);
        if (request->traced.active)
            mpi_trace_drop(&request->traced, known);
        shard_remove(shard, &request->entry);
    }
    shard_unlock(shard);
}

// MPI may give a handle to another thread as soon as its request completes, before the call that
// completed it is back here. That call's claim keeps the old entry apart from the new request.
void completion_move_claims(const struct completion *completion, const void *from, const void *to)
{
    for (int i = 0; i < completion->count; i++) {
        uint64_t handle = HANDLE(completion->handles[i]);
        if (completion->handles[i] == mpi.request_null)
            continue;
        struct handle_shard *shard = shard_lock(&followed, handle);
        struct handle_entry *entry = shard_find(shard, handle, from);
        if (entry)
            entry->claim = to;
        shard_unlock(shard);
    }
}

MPI_Status *statuses_for(MPI_Status *statuses, int count)
{
    if (statuses != MPI_STATUSES_IGNORE || count <= 0)
        return statuses;
    return mpi_scratch((size_t)count * sizeof *statuses) ?: statuses;
}

// Unless it `receives`, a receive had no room, or MPI does not tell its size.
static __attribute__((noinline)) void trace_completion(const struct site_call *call,
                                                       struct request *request,
                                                       const MPI_Status *status, int error)
{
    if (!status || (error && mpi_error_class(error) != MPI_ERR_TRUNCATE))
        mpi_trace_drop(&request->traced, NULL);
    else
        mpi_trace_complete(call, &request->traced, status,
                           request->receives && !error ? mpi_bytes_in_status(status)
                                                       : (uint64_t)request->traced.item.amount);
}

// The receives that complete together may be listed in any order, and their numbers depend on each
// other. MPI has freed their requests, so this is also the last chance to learn of them.
static void learn_receive(MPI_Request handle, const void *claim, const MPI_Status *status)
{
    struct handle_shard *shard = shard_lock(&followed, HANDLE(handle));
    struct request *request = (struct request *)shard_find(shard, HANDLE(handle), claim);
    if (request && request->traced.active)
        receive_learn(request->traced.receive, status);
    shard_unlock(shard);
}

void requests_seen_complete(const struct site_call *call, const MPI_Request *handles, int done,
                            const int *indexes, const MPI_Status *statuses)
{
    for (int i = 0; i < done && statuses != MPI_STATUSES_IGNORE; i++) {
        int index = indexes ? indexes[i] : i;
        if (index < 0)
            continue;
        struct handle_shard *shard = shard_lock(&followed, HANDLE(handles[index]));
        struct request *request = (struct request *)shard_find(shard, HANDLE(handles[index]), NULL);
        if (request)
            settle(request, &statuses[i]);
        if (request && request->traced.active)
            trace_completion(call, request, &statuses[i], MPI_SUCCESS);
        shard_unlock(shard);
    }
}

static void complete(struct completion *completion, const struct site_call *call, int index,
                     const MPI_Status *status, int error)
{
    uint64_t handle = HANDLE(completion->handles[index]);
    struct handle_shard *shard = shard_lock(&followed, handle);
    struct request *request =
        (struct request *)shard_find(shard, handle, mpi.serial ? NULL : completion);
    if (request) {
        settle(request, error ? NULL : status);
        if (request->traced.active)
            trace_completion(call, request, status, error);
        request->entry.claim = NULL;
        if (completion->requests[index] == mpi.request_null)
            shard_remove(shard, &request->entry);
    }
    shard_unlock(shard);
    completion->handles[index] = mpi.request_null;
}

// The index of the request that a status is of, or -1 if that has not ended with one.
static inline int index_of(const struct completion *completion, const int *indexes, int status,
                           int result, int *error)
{
    int index = indexes ? indexes[status] : status;
    if (index < 0 || index >= completion->count || completion->handles[index] == mpi.request_null)
        return -1;
    *error = result == MPI_ERR_IN_STATUS ? completion->statuses[status].MPI_ERROR : result;
    return !*error || mpi_error_class(*error) == MPI_ERR_TRUNCATE ? index : -1;
}

void completion_settle(struct completion *completion, const struct site_call *call, int result,
                       int done, const int *indexes)
{
    int error;
    result = result ? mpi_error_class(result) : result;
    done = MIN_OF(done, completion->count);
    for (int i = 0; trace_is_on && done > 1 && i < done && receives_are_in_doubt(); i++) {
        int index = index_of(completion, indexes, i, result, &error);
        if (index >= 0)
            learn_receive(completion->handles[index], mpi.serial ? NULL : completion,
                          &completion->statuses[i]);
    }
    for (int i = 0; i < done; i++) {
        int index = index_of(completion, indexes, i, result, &error);
        if (index >= 0)
            complete(completion, call, index, &completion->statuses[i], error);
    }
    for (int i = 0; result != MPI_SUCCESS && i < completion->count; i++) {
        if (completion->requests[i] == mpi.request_null)
            complete(completion, call, i, NULL, result);
    }
    if (!mpi.serial)
        completion_move_claims(completion, completion, NULL);
}
