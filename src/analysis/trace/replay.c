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
    turn_heap turns = {0};
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        events_init(&threads[i].events, trace, i);
        if ((threads[i].next = events_next(&threads[i].events)))
            turns_add(&turns, (struct turn){threads[i].next->ns, i});
    }
    struct error *error = NULL;
    while (turns.count && !error) {
        uint32_t i = turns.items->thread;
        error = visitor->event(visitor->context, threads[i].next);
        const struct trace_event *next = threads[i].next = events_next(&threads[i].events);
        turns_advance(&turns, next, next ? next->ns : 0);
    }
    for (size_t i = 0; i < trace->threads.count; i++)
        events_deinit(&threads[i].events);
    array_deinit(&turns);
    return error;
}

struct error *trace_replay(const struct trace *trace, const struct trace_visitor *visitor,
                           struct trace_tally *tally)
{
    if (visitor->event)
        TRY(replay_events(trace, visitor));
    if (visitor->message || visitor->wait || tally)
        TRY(matching_run(trace, visitor, NULL, tally));
    return trace_source_error(trace->source);
}
