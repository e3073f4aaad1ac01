// The calls of all threads are taken in the order in which they began. Each message, collective and
// lock that a call took part in is looked up in a table of pending ones, where it stays until its
// partners have come. A call stays open for as long as any such entry holds it. Meanwhile each
// partner that came late proposes a wait, and the longest is reported when the call is let go. Only
// what is pending is in memory, however long the trace is.
#include "analysis/trace/matching.h"

#include "analysis/trace/steps.h"
#include "base/cleanup.h"
#include "base/clock.h"

// The most by which aligned clocks are taken to differ, and its share of a call at most.
enum {
    DOUBT_NS = 10000000,
    DOUBTS_IN_CALL = 8,
};

static struct pending **bucket_of(const struct pending_table *table, const uint64_t key[3])
{
    uint64_t hash = 0;
    for (int i = 0; i < 3; i++) {
        hash = (hash ^ key[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return &table->buckets[hash & (table->capacity - 1)];
}

static void put_in_bucket(struct pending_table *table, struct pending *pending)
{
    struct pending **bucket = bucket_of(table, pending->key);
    pending->next = *bucket;
    *bucket = pending;
}

static void grow(struct pending_table *table)
{
    struct pending_table old = *table;
    table->capacity = MAX_OF(2 * old.capacity, 256);
    table->buckets = memory_zeroed(table->capacity, sizeof(struct pending *));
    for (size_t i = 0; i < old.capacity; i++) {
        for (struct pending *pending = old.buckets[i], *next; pending; pending = next) {
            next = pending->next;
            put_in_bucket(table, pending);
        }
    }
    free(old.buckets);
}

void *pending_find(struct pending_table *table, const uint64_t key[3], size_t size)
{
    if (table->count == table->capacity)
        grow(table);
    struct pending *pending = *bucket_of(table, key);
    while (pending && memcmp(pending->key, key, sizeof pending->key) != 0)
        pending = pending->next;
    if (pending || !size)
        return pending;
    pending = memory_zeroed(1, size);
    memcpy(pending->key, key, sizeof pending->key);
    put_in_bucket(table, pending);
    table->count++;
    return pending;
}

void pending_free(struct pending_table *table, struct pending *pending)
{
    struct pending **link = bucket_of(table, pending->key);
    while (*link != pending)
        link = &(*link)->next;
    *link = pending->next;
    table->count--;
    free(pending);
}

void pending_drop_all(struct pending_table *table, struct matcher *matcher,
                      void (*drop)(struct matcher *, void *))
{
    for (size_t i = 0; i < table->capacity; i++) {
        while (table->buckets[i])
            drop(matcher, table->buckets[i]);
    }
    free(table->buckets);
}

struct open_call *open_call_hold(struct open_call *call)
{
    call->holders++;
    return call;
}

void open_call_release(struct matcher *matcher, struct open_call *call)
{
    if (!call || --call->holders)
        return;
    const struct trace_visitor *visitor = matcher->visitor;
    struct trace_wait *wait = call->wait.ns < call->doubtful.ns / 2 ? &call->doubtful : &call->wait;
    wait->ns = MIN_OF(wait->ns, excess_ns(call->ended - wait->waiter.ns, call->busy_ns));
    if (wait->ns && visitor->wait && !matcher->error)
        matcher->error = visitor->wait(visitor->context, wait);
    free(call);
}

uint64_t open_call_latest_end(const struct open_call *call)
{
    return call->ended +
           MIN_OF(excess_ns(call->ended, call->wait.waiter.ns) / DOUBTS_IN_CALL, DOUBT_NS);
}

void open_call_delay(const struct matcher *matcher, struct open_call *call,
                     enum trace_wait_kind kind, uint64_t until, struct trace_point cause)
{
    if (!call || cause.thread == call->wait.waiter.thread)
        return;
    struct trace_wait *wait = &call->wait;
    if (until > call->ended) {
        const struct thread_source *threads = matcher->trace->source->threads;
        if (threads[cause.thread].host == threads[wait->waiter.thread].host ||
            until > open_call_latest_end(call))
            return;
        wait = &call->doubtful;
    }
    uint64_t ns = excess_ns(MIN_OF(until, call->ended), call->wait.waiter.ns);
    // In an exchange, the partner is late with both its send and its receive.
    if (ns > wait->ns || (ns == wait->ns && kind == TRACE_LATE_SENDER))
        *wait = (struct trace_wait){kind, call->wait.waiter, ns, cause};
}

struct trace_point open_call_origin(const struct open_call *call, const struct trace_item *item)
{
    struct trace_point point = call->wait.waiter;
    point.name = (uint32_t)item->origin ?: point.name;
    point.ns = excess_ns(point.ns, (uint64_t)item->posted);
    return point;
}

static void take_step(struct matcher *matcher, uint32_t thread, const struct steps *steps)
{
    const struct step *step = &steps->step;
    struct open_call *call = memory_resize(NULL, 1, sizeof *call);
    *call = (struct open_call){
        .wait.waiter = {thread, step->name, step->began}, .ended = step->ended, .holders = 1};
    for (uint32_t i = 0; i < step->item_count; i++) {
        const struct trace_item *item = &steps->items[i];
        if (item->kind >= TRACE_ITEM_SEND && item->kind <= TRACE_ITEM_PROBE)
            messages_take(matcher, call, item);
        else if (item->kind == TRACE_ITEM_COLLECTIVE || item->kind == TRACE_ITEM_TEAM_BARRIER)
            collectives_take(matcher, call, item, step);
        else if (item->kind == TRACE_ITEM_LOCK || item->kind == TRACE_ITEM_UNLOCK)
            locks_take(matcher, call, item);
    }
    open_call_release(matcher, call);
}

static bool next_with_items(struct steps *steps)
{
    while (steps_next(steps)) {
        if (steps->step.item_count)
            return true;
    }
    return false;
}

struct error *matching_run(const struct trace *trace, const struct trace_visitor *visitor,
                           const struct order_visitor *orders, struct match_totals *totals)
{
    struct matcher matcher = {.trace = trace, .visitor = visitor, .orders = orders};
    CLEANUP_FREE struct steps *threads = memory_zeroed(trace->threads.count, sizeof *threads);
    thread_queue queue = {0};
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        steps_init(&threads[i], trace, i);
        if (next_with_items(&threads[i]))
            thread_queue_add(&queue, (struct queued_thread){threads[i].step.began, i});
    }
    while (queue.count && !matcher.error) {
        struct steps *steps = &threads[queue.items->thread];
        take_step(&matcher, queue.items->thread, steps);
        bool more = next_with_items(steps);
        thread_queue_advance(&queue, more, steps->step.began);
    }
    pending_drop_all(&matcher.messages, &matcher, messages_drop);
    pending_drop_all(&matcher.collectives, &matcher, collectives_drop);
    pending_drop_all(&matcher.locks, &matcher, locks_drop);
    for (size_t i = 0; i < trace->threads.count; i++)
        steps_deinit(&threads[i]);
    array_deinit(&queue);
    if (totals)
        *totals = matcher.totals;
    return matcher.error;
}
