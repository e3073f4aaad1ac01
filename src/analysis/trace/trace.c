// Opening a trace reads its streams once without keeping them. A stream holds a thread's steps
// nearly in order of time, and the few that are out of order, or belong to another thread, are set
// aside in a sorted list for their thread. Calls that never ended are added to those lists. A
// thread's events are later had by merging its streams with its list. Last, the hosts' clocks are
// aligned, and one more pass finds each thread's first and last event.
#include "analysis/trace/trace.h"

#include "analysis/trace/events.h"
#include "analysis/trace/naming.h"
#include "base/cleanup.h"

struct opening {
    struct trace *trace;
    uint32_t *threads; // indexes, by id
    struct naming naming;
};

static int compare_threads(const void *left, const void *right)
{
    const struct trace_thread *a = left, *b = right;
    return COMPARE((unsigned)a->rank, (unsigned)b->rank) ?: COMPARE(a->thread, b->thread);
}

static void list_threads(struct opening *opening)
{
    struct trace *trace = opening->trace;
    const struct profile *profile = trace->profile;
    array_for_each (name, &trace->source->stored.names)
        opening->threads[name->thread] = true;
    array_for_each (chunk, &trace->source->stored.chunks)
        opening->threads[chunk->thread] = true;
    for (profile_id id = 1; id < (profile_id)profile->threads.count; id++) {
        profile_id process = profile->threads.items[id].process;
        const struct profile_process *row = &profile->processes.items[process];
        if (opening->threads[id])
            *array_push(&trace->threads) = (struct trace_thread){
                .thread = id,
                .process = process,
                .rank = row->has_rank && row->rank >= 0 ? row->rank : TRACE_NO_RANK,
            };
    }
    array_sort(&trace->threads, compare_threads);
    trace->source->threads = memory_zeroed(trace->threads.count, sizeof *trace->source->threads);
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        const struct trace_thread *thread = &trace->threads.items[i];
        opening->threads[thread->thread] = i;
        trace->source->threads[i].host = profile->processes.items[thread->process].host;
    }
}

static void keep_out_of_order(struct trace_source *source, const struct stream *stream)
{
    struct decoder *decoder = decoder_create(source, stream);
    while (decoder_next(decoder)) {
        if (!decoder->out_of_order)
            continue;
        struct thread_source *thread = &source->threads[decoder->thread];
        struct step *step = array_push(&thread->kept);
        *step = decoder->step;
        step->first_item = (uint32_t)thread->kept_items.count;
        for (uint32_t i = 0; i < step->item_count; i++)
            *array_push(&thread->kept_items) = decoder->items.items[i];
    }
    source->damaged_streams += decoder->damaged;
    decoder_destroy(decoder);
}

static void add_streams(struct opening *opening)
{
    struct trace *trace = opening->trace;
    struct trace_source *source = trace->source;
    struct stream *stream = NULL;
    array_for_each (chunk, &source->stored.chunks) {
        if (!stream || stream->chunks->trace != chunk->trace ||
            stream->chunks->stream != chunk->stream) {
            uint32_t thread = opening->threads[chunk->thread];
            stream = array_push(&source->threads[thread].streams);
            *stream = (struct stream){&source->programs[chunk->trace], chunk, 0, thread};
        }
        stream->chunk_count++;
        trace->bytes += chunk->size;
    }
    for (size_t i = 0; i < trace->threads.count; i++) {
        array_for_each (each, &source->threads[i].streams)
            keep_out_of_order(source, each);
    }
}

// What was open when its thread ended lasts until then. An instant carries the open regions there.
static void add_unfinished(struct opening *opening)
{
    struct trace_source *source = opening->trace->source;
    array_for_each (row, &source->stored.names) {
        const struct program *program = &source->programs[row->trace];
        uint64_t thread_end = opening->trace->profile->threads.items[row->thread].end_ns;
        uint64_t end = MIN_OF(program->clock->end_ns, thread_end ?: UINT64_MAX);
        struct thread_source *thread = &source->threads[opening->threads[row->thread]];
        const struct step *last =
            thread->kept.count ? &thread->kept.items[thread->kept.count - 1] : NULL;
        uint64_t began = row->open_ticks ? program_instant_ns(program, row->open_ticks) : end;
        if (!end || (row->site && !row->open_ticks) || (row->region && last && last->began == end))
            continue;
        *array_push(&thread->kept) = (struct step){
            .type = row->site ? STEP_CALL : STEP_INSTANT,
            .unfinished = true,
            .name = naming_name_of(&opening->naming, row),
            .began = began,
            .ended = MAX_OF(began, end),
        };
    }
}

static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    return COMPARE(a->began, b->began) ?: COMPARE(b->ended, a->ended);
}

static void thread_source_deinit(struct thread_source *thread)
{
    array_deinit(&thread->streams);
    array_deinit(&thread->kept);
    array_deinit(&thread->kept_items);
}

// Also drops the threads that have no events.
static void measure_threads(struct trace *trace)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        struct trace_thread thread = trace->threads.items[i];
        CLEANUP(events_deinit) struct events events;
        events_init(&events, trace, i);
        for (const struct trace_event *event; (event = events_next(&events));) {
            thread.start_ns = thread.calls ? thread.start_ns : event->ns;
            thread.end_ns = event->ns;
            thread.calls += event->kind == TRACE_ENTER;
        }
        if (!thread.calls) {
            thread_source_deinit(&trace->source->threads[i]);
            continue;
        }
        trace->start_ns = count ? MIN_OF(trace->start_ns, thread.start_ns) : thread.start_ns;
        trace->end_ns = MAX_OF(trace->end_ns, thread.end_ns);
        trace->calls += thread.calls;
        trace->source->threads[count] = trace->source->threads[i];
        trace->threads.items[count++] = thread;
    }
    trace->threads.count = count;
}

static void build(struct trace *trace)
{
    struct trace_source *source = trace->source;
    CLEANUP_FREE uint32_t *threads = memory_zeroed(trace->profile->threads.count, sizeof *threads);
    struct opening opening = {.trace = trace, .threads = threads};
    source->programs = memory_zeroed(source->stored.traces.count, sizeof *source->programs);
    for (size_t id = 0; id < source->stored.traces.count; id++)
        source->programs[id].clock = &source->stored.traces.items[id];
    list_threads(&opening);
    naming_init(&opening.naming, trace, threads);
    add_streams(&opening);
    add_unfinished(&opening);
    for (size_t i = 0; i < trace->threads.count; i++)
        array_sort(&source->threads[i].kept, compare_steps);
    clocks_align(trace);
    measure_threads(trace);
    naming_deinit(&opening.naming);
}

struct error *trace_open(const char *path, const struct profile *profile, struct trace **result)
{
    struct trace *trace = memory_zeroed(1, sizeof *trace);
    trace->profile = profile;
    trace->source = memory_zeroed(1, sizeof *trace->source);
    struct error *error = stored_trace_init(&trace->source->stored, profile);
    error = error_wrap(error, "cannot read the trace of %s", path);
    bool is_traced = !error && trace->source->stored.traces.count > 1;
    if (is_traced) {
        trace->source->path = arena_format(&trace->source->stored.arena, "%s", path);
        build(trace);
        error = trace_source_error(trace->source);
    }
    if (error || !is_traced)
        trace_close(TAKE(trace));
    *result = trace;
    return error;
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    struct trace_source *source = trace->source;
    for (size_t i = 0; i < trace->threads.count; i++)
        thread_source_deinit(&source->threads[i]);
    for (size_t id = 0; source->programs && id < source->stored.traces.count; id++) {
        array_deinit(&source->programs[id].names);
        array_deinit(&source->programs[id].groups);
    }
    for (size_t id = 0; source->clocks && id < trace->profile->hosts.count; id++)
        host_clock_deinit(&source->clocks[id]);
    array_for_each (group, &trace->groups)
        array_deinit(&group->ranks);
    array_deinit(&trace->groups);
    array_deinit(&trace->names);
    array_deinit(&trace->threads);
    stored_trace_deinit(&source->stored);
    free(source->programs);
    free(source->threads);
    free(source->clocks);
    free(source);
    free(trace);
}

uint64_t trace_aligned_ns(const struct trace *trace, profile_id host, uint64_t ns)
{
    return host_clock_align(&trace->source->clocks[host], ns);
}
