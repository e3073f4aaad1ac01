#include "analysis/trace/replay.h"

#include "analysis/trace/events.h"
#include "analysis/trace/matching.h"
#include "base/cleanup.h"

const char *trace_wait_name(enum trace_wait_kind kind)
{
    static const char *const names[] = {
#define X(constant, name) name,
        TRACE_WAIT_KINDS(X)
#undef X
    };
    return names[kind];
}

static struct error *replay_events(const struct trace *trace, const struct trace_visitor *visitor)
{
    CLEANUP_FREE struct {
        struct events events;
        const struct trace_event *next;
    } *threads = memory_zeroed(trace->threads.count, sizeof *threads);
    thread_queue queue = {0};
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        events_init(&threads[i].events, trace, i);
        if ((threads[i].next = events_next(&threads[i].events)))
            thread_queue_add(&queue, (struct queued_thread){threads[i].next->ns, i});
    }
    struct error *error = NULL;
    while (queue.count && !error) {
        uint32_t i = queue.items->thread;
        error = visitor->event(visitor->context, threads[i].next);
        const struct trace_event *next = threads[i].next = events_next(&threads[i].events);
        thread_queue_advance(&queue, next, next ? next->ns : 0);
    }
    for (size_t i = 0; i < trace->threads.count; i++)
        events_deinit(&threads[i].events);
    array_deinit(&queue);
    return error;
}

struct error *trace_replay(const struct trace *trace, const struct trace_visitor *visitor,
                           struct match_totals *totals)
{
    if (visitor->event)
        TRY(replay_events(trace, visitor));
    if (visitor->message || visitor->wait || totals)
        TRY(matching_run(trace, visitor, NULL, totals));
    return trace_source_error(trace->source);
}
