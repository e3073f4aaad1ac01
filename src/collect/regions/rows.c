#include "collect/regions/rows.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "collect/regions/events.h"
#include "collect/simulation/parts.h"
#include "collect/trace/rows.h"

enum {
    // Where it is found only now and then, a call's CPU time is within a period of the truth.
    SHORTEST_WITH_PERIODIC_CPU_NS = 100 * REGION_CPU_PERIOD_NS
};

struct source_place {
    const char *function;
    const char *file;
    unsigned line;
    const char *module;
};

static struct module *open_module(struct symbolizer *symbolizer, const struct reader_module *kept)
{
    return symbolizer_module(symbolizer, kept->path, kept->build_id, kept->build_id_size,
                             kept->mapped_ns);
}

void region_rows_want_lines(struct symbolizer *symbolizer, const image_list *images)
{
    array_for_each (image, images) {
        array_for_each (module, &image->regions.modules)
            module_want_lines(open_module(symbolizer, module));
    }
}

static bool is_in_our_header(const struct code_frame *frame)
{
    return frame->line_file && fnmatch("?(*/)fathom.h", frame->line_file, FNM_EXTMATCH) == 0;
}

static struct source_place look_up(const struct region_rows *rows, const struct kept_regions *kept,
                                   struct kept_address address, const char *given_file)
{
    if (*given_file && address.line)
        return (struct source_place){.file = given_file, .line = address.line};
    if (!address.module_plus_1 || address.module_plus_1 > kept->modules.count)
        return (struct source_place){0};
    struct module *module =
        open_module(rows->symbolizer, &kept->modules.items[address.module_plus_1 - 1]);
    const struct code_place *place = module_place(module, address.offset);
    const struct code_frame *frame = place->frames;
    while (is_in_our_header(frame) && frame + 1 < place->frames + place->count)
        frame++;
    return (struct source_place){frame->function, frame->line_file, frame->line,
                                 module_path(module)};
}

static char *describe(struct source_place place)
{
    if (place.file && place.line)
        return text_format("%s:%u", basename(place.file), place.line);
    if (place.function)
        return text_format("%s in %s", place.function, basename(place.module));
    return text_copy("at an unknown place");
}

static bool same_text(const char *a, const char *b)
{
    return strcmp(a ?: "", b ?: "") == 0;
}

// An end in another function, or one that the compiler made a jump, does not close a range.
static unsigned last_line(struct source_place begin, struct source_place end)
{
    bool together = same_text(begin.file, end.file) && same_text(begin.function, end.function);
    return together && end.line >= begin.line ? end.line : 0;
}

// Whether the thread was never seen again after it had entered the region.
static bool is_all_unseen(const struct region_figures *figures)
{
    return figures->open_call_unseen && figures->calls == figures->open_calls &&
           figures->stints <= 1;
}

static struct profile_region_time time_of(const struct region_figures *figures)
{
    uint64_t stretches = MAX_OF(figures->calls + figures->stints, 1);
    bool long_enough =
        (figures->wall_ns + figures->worker_ns) / stretches >= SHORTEST_WITH_PERIODIC_CPU_NS;
    return (struct profile_region_time){
        .calls = figures->calls,
        .wall_ns = figures->wall_ns,
        .exclusive_ns = figures->exclusive_ns,
        .recursive_ns = figures->recursive_ns,
        .has_cpu = !is_all_unseen(figures) && (figures->flags & REGION_PRECISE_CPU || long_enough),
        .cpu_ns = figures->cpu_ns,
        .min_ns = figures->calls ? figures->min_ns : 0,
        .max_ns = figures->max_ns,
        .squared_ns = figures->squared_ns,
        .pair_ns = figures->pair_ns,
        .overhead_ns = figures->overhead_ns,
        .left_open = figures->open_calls,
        .slowed_calls = figures->slowed_calls,
        .slowed_ns = figures->slowed_ns,
        .worker_ns = figures->worker_ns,
    };
}

struct region_row {
    struct profile_writer *writer;
    struct profile_scope scope;
    const struct region_figures *figures;
};

static void add_exact_counts(const struct region_row *row, bool partial)
{
    const struct exact_counts *counts = &row->figures->exact;
    for (size_t q = 0; row->figures->has_exact && q < EXACT_QUANTITY_COUNT; q++) {
        if (counts->of[q] || q == EXACT_INSTRUCTIONS)
            profile_add_count(row->writer, row->scope,
                              &(struct profile_count){
                                  .quantity = exact_quantity_name(q),
                                  .value = counts->of[q],
                                  .source = "exact",
                                  .estimate = exact_count_is_estimate(counts, q),
                                  .partial = partial,
                              });
    }
}

static void add_simulated_counts(const struct region_row *row, const struct job *job,
                                 const struct image_thread *thread, bool partial)
{
    const struct region_figures *figures = row->figures;
    if (!simulation_is_on(&job->simulation) || !figures->has_exact)
        return;
    struct simulated_sum sum = estimate_of_part(&figures->observed, &figures->exact, thread,
                                                job->simulation.choice == SIMULATE_FULL);
    simulated_sum_write(&sum, row->writer, row->scope, partial);
    // The bursts do not follow a short region's accesses, so there the calls tell their share.
    double share = figures->observed.accesses
                       ? share_in_bursts(&figures->observed, &figures->exact)
                       : (double)figures->slowed_calls / (double)MAX_OF(figures->calls, 1);
    uint64_t added_ns = time_added_by_bursts(figures->cpu_ns, figures->observed.burst_ns, share);
    if (added_ns)
        profile_add_seconds(row->writer, row->scope,
                            &(struct profile_count){.quantity = "simulation_seconds",
                                                    .source = "kernel",
                                                    .estimate = true},
                            seconds_from_ns(added_ns));
}

// NULL if it is not known.
static const struct image_thread *thread_of(struct region_rows *rows, const struct image *image,
                                            int32_t tid)
{
    // Regions come thread by thread, more or less, so the search starts at the last one's.
    for (size_t tried = 0; tried < image->threads.count; tried++, rows->last_thread++) {
        const struct image_thread *thread =
            &image->threads.items[rows->last_thread % image->threads.count];
        if (thread->tid == tid)
            return thread;
    }
    return NULL;
}

static void add_event_reading(void *context, const struct counter_reading *counter)
{
    const struct region_row *row = context;
    const struct region_figures *figures = row->figures;
    struct counter_reading marked = *counter;
    marked.reading.partial |= figures->open_calls > 0;
    if (is_all_unseen(figures))
        marked.reading = reading_absent("the region was left open", NULL);
    process_rows_add_counter(row->writer, row->scope, &marked);
}

// The agent does not see a thread that was started past the C library.
static struct profile_scope scope_of(const struct process_rows *written, int32_t pid, int32_t tid)
{
    struct profile_scope scope = {0};
    if (tid && process_rows_find(written, pid, tid, &scope))
        return scope;
    process_rows_find(written, pid, 0, &scope);
    scope.thread = profile_add_thread(
        written->writer, &(struct profile_thread){.process = scope.process, .tid = tid});
    return scope;
}

static void add_region(struct region_rows *rows, const struct process_rows *written,
                       const struct process *process, const struct image *image,
                       const struct kept_region *region)
{
    const struct region_figures *figures = &region->figures;
    struct profile_writer *writer = written->writer;
    struct source_place begin = look_up(rows, &image->regions, region->begin, region->file);
    struct source_place end = look_up(rows, &image->regions, region->end, region->file);
    struct region_row row = {writer, scope_of(written, process->pid, figures->tid), figures};
    row.scope.region = profile_intern_region(
        writer, &(struct profile_region){
                    .label = region->label,
                    .has_number = figures->flags & REGION_NUMBERED,
                    .number = figures->number,
                    .caller = begin.function,
                    .file = begin.file ? profile_intern_file(writer, begin.file) : 0,
                    .line = begin.line,
                    .end_line = last_line(begin, end),
                });
    struct profile_region_time time = time_of(figures);
    time.region = row.scope.region;
    time.thread = row.scope.thread;
    profile_add_region_time(writer, &time);
    trace_rows_name(written->trace, image,
                    (struct profile_trace_name){.number = figures->trace_name,
                                                .thread = time.thread,
                                                .region = time.region});

    bool went_native = false;
    array_for_each (note, &image->notes)
        went_native |= !*note->program;
    bool partial = went_native || image->facts.lost_data || figures->flags & REGION_MISSED_EXACT;
    add_exact_counts(&row, partial);
    add_simulated_counts(&row, written->job, thread_of(rows, image, figures->tid), partial);
    if (rows->counters && region->events.count)
        region_events_read(rows->counters, region->events.items, region->events.count, figures,
                           add_event_reading, &row);
    if (figures->open_calls && !process->running) {
        CLEANUP_FREE char *place = describe(begin);
        misuse_notes_add(&rows->misuse, place, "a region was left open:", region->label, 1);
    }
}

void region_rows_add(struct region_rows *rows, const struct process_rows *written,
                     const struct process *process)
{
    for (size_t i = 0; i < process->image_count; i++) {
        const struct image *image = &process->images[i];
        array_for_each (region, &image->regions.regions)
            add_region(rows, written, process, image, region);
        array_for_each (misuse, &image->regions.misuses) {
            CLEANUP_FREE char *place =
                describe(look_up(rows, &image->regions, misuse->place, misuse->file));
            misuse_notes_add(&rows->misuse, place, misuse->problem, misuse->subject, misuse->count);
        }
    }
}

void region_rows_finish(struct region_rows *rows, struct profile_writer *writer)
{
    misuse_notes_write(&rows->misuse, writer);
    misuse_notes_deinit(&rows->misuse);
}
