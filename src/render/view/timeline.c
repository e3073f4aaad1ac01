#include <inttypes.h>

#include "analysis/outline.h"
#include "analysis/parallel/parallel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "render/export/titles.h"
#include "render/view/records.h"

static void append_time(json_t *table, const char *column, const struct trace *trace, uint64_t ns)
{
    json_array_append_new(json_object_get(table, column),
                          value_seconds(excess_ns(ns, trace->start_ns)));
}

static void append_number(json_t *table, const char *column, size_t number)
{
    json_array_append_new(json_object_get(table, column), json_integer((json_int_t)number));
}

// The last stands for blocks of many names.
static json_t *record_names(const struct trace *trace)
{
    const struct profile *profile = trace->profile;
    json_t *names = json_array();
    array_for_each (name, &trace->names)
        json_array_append_new(
            names, json_pack("{so so so so so}", "name", value_text(name->text), "function",
                             value_text(profile->functions.items[name->function].name), "class",
                             value_text(name->class ?: "region"), "file",
                             value_text(profile->files.items[name->file].path), "line",
                             value_integer_if(name->line, name->line)));
    json_array_append_new(names,
                          json_pack("{ss ss}", "name", "other short calls", "class", "other"));
    return names;
}

// Threads have the numbers that Balance gives them. One that is no worker has only its id.
static json_t *record_lane(const struct analysis *analysis, const struct trace_thread *thread)
{
    const struct team *team = &analysis->parallel->team;
    size_t index = team->worker_numbers[thread->thread];
    unsigned number = index ? team->workers.items[index - 1].number : 0;
    CLEANUP_FREE char *process = process_title(analysis->profile, thread->process);
    CLEANUP_FREE char *title =
        !index              ? text_format("%s, tid %d", process,
                                          analysis->profile->threads.items[thread->thread].tid)
        : team->has_threads ? text_format("%s, thread %u", process, number)
                            : text_copy(process);
    return json_pack("{so s[] s[] s[] s[]}", "title", value_text(title), "start", "end", "name",
                     "depth");
}

static json_t *record_lanes(const struct analysis *analysis, const struct outline *outline)
{
    const struct trace *trace = analysis->trace;
    json_t *lanes = json_array();
    for (size_t i = 0; i < outline->lane_count; i++) {
        json_t *lane = record_lane(analysis, &trace->threads.items[i]);
        array_for_each (block, &outline->lanes[i]) {
            append_time(lane, "start", trace, block->start_ns);
            append_time(lane, "end", trace, block->end_ns);
            append_number(lane, "name",
                          block->name == OUTLINE_MIXED ? trace->names.count : block->name);
            append_number(lane, "depth", block->depth);
        }
        json_array_append_new(lanes, lane);
    }
    return lanes;
}

static json_t *record_messages(const struct trace *trace, const struct outline *outline)
{
    json_t *table = json_pack("{s[] s[] s[] s[] s[]}", "from", "to", "sent", "received", "bytes");
    array_for_each (message, &outline->messages.kept) {
        append_number(table, "from", message->from);
        append_number(table, "to", message->to);
        append_number(table, "bytes", message->bytes);
        append_time(table, "sent", trace, message->start_ns);
        append_time(table, "received", trace, message->end_ns);
    }
    return table;
}

static json_t *record_waits(const struct trace *trace, const struct outline *outline)
{
    json_t *table = json_pack("{s[] s[] s[] s[] s[]}", "lane", "start", "end", "kind", "name");
    array_for_each (wait, &outline->waits.kept) {
        append_number(table, "lane", wait->from);
        append_number(table, "name", wait->name);
        append_time(table, "start", trace, wait->start_ns);
        append_time(table, "end", trace, wait->end_ns);
        json_array_append_new(json_object_get(table, "kind"),
                              json_string(trace_wait_name(wait->kind)));
    }
    return table;
}

static void describe_cuts(const struct trace *trace, const struct outline *outline, json_t *cuts)
{
    if (outline->lane_count < trace->threads.count)
        view_cut(cuts, "The timeline has the first %zu of %zu threads.", outline->lane_count,
                 trace->threads.count);
    if (outline->summed_below_ns)
        view_cut(cuts,
                 "The timeline aggregates its %" PRIu64 " calls: neighbours shorter than %.3g ms "
                 "are one block for each name, as long as their sum, without the calls inside "
                 "them. 'fathom export' keeps every call.",
                 trace->calls, (double)outline->summed_below_ns / 1e6);
    if (outline->too_deep)
        view_cut(cuts, "The timeline leaves out %" PRIu64 " calls that nest more than %d deep.",
                 outline->too_deep, OUTLINE_MOST_DEPTH);
    if (outline->messages.kept.count < outline->messages.seen)
        view_cut(cuts,
                 "The timeline draws %zu of its %" PRIu64
                 " messages: an even sample, and those that were awaited longest.",
                 outline->messages.kept.count, outline->messages.seen);
    if (outline->waits.kept.count < outline->waits.seen)
        view_cut(cuts, "The timeline marks the longest %zu of its %" PRIu64 " waits.",
                 outline->waits.kept.count, outline->waits.seen);
}

json_t *record_timeline(const struct analysis *analysis, json_t *cuts)
{
    const struct trace *trace = analysis->trace;
    if (!trace || !trace->threads.count)
        return json_null();
    CLEANUP(outline_deinit) struct outline outline = {0};
    struct error *error = outline_init(&outline, trace);
    if (error)
        view_cut(cuts, "The timeline ends early: %s.", error->message);
    error_destroy(error);
    describe_cuts(trace, &outline, cuts);
    return json_pack("{so so so so so}", "seconds",
                     value_seconds(excess_ns(trace->end_ns, trace->start_ns)), "names",
                     record_names(trace), "lanes", record_lanes(analysis, &outline), "messages",
                     record_messages(trace, &outline), "waits", record_waits(trace, &outline));
}
