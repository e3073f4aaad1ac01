#include "render/waits.h"

#include "base/clock.h"

static void set_count(json_t *record, const char *key, uint64_t count)
{
    json_object_set_new(record, key, json_integer((json_int_t)count));
}

json_t *record_trace(const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    const struct match_totals *totals = &analysis->waits.totals;
    if (!trace)
        return json_null();
    json_t *record = json_object(), *waits = json_object();
    set_count(record, "calls", trace->calls);
    set_count(record, "bytes", trace->bytes);
    set_count(record, "messages", totals->messages);
    set_count(record, "misaligned_messages", totals->misaligned_messages);
    set_count(record, "unmatched_sends", totals->unmatched_sends);
    set_count(record, "unmatched_receives", totals->unmatched_receives);
    set_count(record, "unmatched_collectives", totals->unmatched_collectives);
    for (enum trace_wait_kind kind = 0; kind < TRACE_WAIT_KIND_COUNT; kind++)
        json_object_set_new(waits, trace_wait_name(kind),
                            json_real(seconds_from_ns(analysis->waits.ns[kind])));
    json_object_set_new(record, "wait_seconds", waits);
    return record;
}
