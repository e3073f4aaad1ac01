#include "ledger/reader/regions.h"

#include <sys/stat.h>

#include "base/arena.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "ledger/reader/clock.h"
#include "ledger/reader/records.h"

struct owner {
    const struct ledger_region_thread *record;
    uint64_t end_ns;
    const struct exact_counts *counts; // at that end; NULL if they are not known
};

struct visit {
    const struct ledger_reader *reader;
    const struct region_visitor *visitor;
    struct tick_scale scale;
    struct arena arena;
    struct map owners; // by key
};

static void visit_deinit(struct visit *visit)
{
    arena_deinit(&visit->arena);
    map_deinit(&visit->owners);
}

static struct error *damaged(const struct reader_span *span)
{
    return error_create("the ledger's record at byte %ju is damaged", (uintmax_t)span->offset);
}

// Zeros follow it, which end any texts that it leaves open. The caller frees it.
static struct error *load(const struct ledger_reader *reader, const struct reader_span *span,
                          void *result)
{
    void *bytes = *(void **)result = memory_zeroed(span->size + sizeof(uint64_t), 1);
    return ledger_reader_read(reader, bytes, span->size, span->offset);
}

static struct error *load_label(const struct ledger_reader *reader, const struct reader_span *span,
                                const struct ledger_region *region, char **label)
{
    uint64_t length = region->label_length;
    uint64_t offset = region->label_offset ?: span->offset + sizeof *region;
    // An area is no hole, so the file's blocks bound what a damaged length can ask for.
    struct stat status;
    bool fits = region->label_offset
                    ? fstat(reader->fd, &status) == 0 && length / 512 <= (uint64_t)status.st_blocks
                    : length < span->size - sizeof *region;
    if (!fits || !ledger_records_area_fits(reader, offset, length))
        return damaged(span);
    *label = memory_zeroed(length + 1, 1);
    return ledger_reader_read(reader, *label, length, offset);
}

static uint64_t less_or_zero(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

static struct region_figures ended_calls(const struct tick_scale *scale,
                                         const struct ledger_region *region)
{
    const struct region_totals *totals = &region->totals;
    double squares = (double)totals->squares[1] * 0x1p64 + (double)totals->squares[0];
    return (struct region_figures){
        .flags = region->flags,
        .number = region->number,
        .created_ns = tick_scale_instant_ns(scale, region->created),
        .calls = totals->calls,
        .wall_ns = tick_scale_duration_ns(scale, totals->inclusive),
        .exclusive_ns = tick_scale_duration_ns(scale, totals->exclusive),
        .cpu_ns = tick_scale_duration_ns(scale, less_or_zero(totals->inclusive, totals->off_cpu)),
        .recursive_ns = tick_scale_duration_ns(scale, totals->recursive),
        .min_ns = tick_scale_duration_ns(scale, totals->shortest),
        .max_ns = tick_scale_duration_ns(scale, totals->longest),
        .squared_ns = squares * scale->ns_per_tick * scale->ns_per_tick,
    };
}

// Only the outermost open call has a duration.
static void add_open_call(struct region_figures *figures, const struct tick_scale *scale,
                          const struct ledger_region *region, const struct owner *owner)
{
    const struct ledger_region_thread *thread = owner->record;
    uint64_t last_seen = MAX_OF(thread->off_cpu_known, region->began);
    uint64_t seen = last_seen - region->began;
    uint64_t unseen_ns = less_or_zero(owner->end_ns, tick_scale_instant_ns(scale, last_seen));
    uint64_t ns = tick_scale_duration_ns(scale, seen) + unseen_ns;
    uint64_t on_cpu = less_or_zero(seen, thread->off_cpu - region->off_cpu_at_begin);
    figures->open_call_unseen = seen == 0;
    figures->open_calls = region->depth;
    figures->calls += region->depth;
    figures->wall_ns += ns;
    figures->cpu_ns += tick_scale_duration_ns(scale, on_cpu);
    figures->min_ns = MIN_OF(figures->min_ns, ns);
    figures->max_ns = MAX_OF(figures->max_ns, ns);
    figures->squared_ns += (double)ns * (double)ns;
    if (region->running)
        figures->exclusive_ns +=
            less_or_zero(ns, tick_scale_duration_ns(scale, region->running_since - region->began));
}

static struct region_figures figures_of(const struct tick_scale *scale,
                                        const struct ledger_region *region,
                                        const struct owner *owner)
{
    const struct ledger_region_thread *thread = owner->record;
    struct region_figures figures = ended_calls(scale, region);
    uint64_t inner_calls = region->totals.inner_calls;
    if (region->depth) {
        add_open_call(&figures, scale, region, owner);
        inner_calls += less_or_zero(thread->calls, region->calls_at_begin);
    }
    figures.tid = thread->tid;
    // A thread that was stopped in the middle of an end has stored one and not the other.
    figures.exclusive_ns = MIN_OF(figures.exclusive_ns, figures.wall_ns);
    figures.pair_ns = (double)thread->pair_ticks * scale->ns_per_tick / REGION_CALIBRATED_PAIRS;
    double ours = (double)figures.calls * (double)thread->inside_ticks * scale->ns_per_tick /
                      REGION_CALIBRATED_PAIRS +
                  (double)inner_calls * figures.pair_ns;
    figures.overhead_ns = ours < (double)figures.wall_ns ? (uint64_t)ours : figures.wall_ns;
    return figures;
}

static void take_exact(struct region_figures *figures, const struct owner *owner,
                       const uint64_t *totals, const uint64_t *at_begin)
{
    figures->has_exact = owner->record->exact_words && (owner->counts || !figures->open_calls);
    for (size_t q = 0; figures->has_exact && q < EXACT_QUANTITY_COUNT; q++)
        figures->exact.of[q] =
            totals[q] + (figures->open_calls ? less_or_zero(owner->counts->of[q], at_begin[q]) : 0);
}

static void take_events(struct region_event *events, const struct ledger_region_thread *thread,
                        const uint64_t *totals, const uint64_t *at_begin, bool open)
{
    size_t count = thread->event_count;
    for (size_t i = 0; i < count; i++) {
        uint64_t words[REGION_WORDS_PER_EVENT];
        for (size_t j = 0, at = i * COUNT_OF(words); j < COUNT_OF(words); j++, at++)
            words[j] = totals[at] + (open ? less_or_zero(thread->words[at], at_begin[at]) : 0);
        memcpy(&events[i].words, words, sizeof words);
        events[i].error = thread->words[count * REGION_WORDS_PER_EVENT + i];
    }
}

static struct error *visit_region(struct visit *visit, const struct reader_span *span)
{
    CLEANUP_FREE struct ledger_region *record = NULL;
    CLEANUP_FREE char *label = NULL;
    TRY(load(visit->reader, span, &record));
    TRY(load_label(visit->reader, span, record, &label));
    const uint64_t *found = map_find(&visit->owners, record->thread);
    if (!found)
        return damaged(span);
    const struct owner *owner = (const struct owner *)*found;
    const struct ledger_region_thread *thread = owner->record;
    size_t label_words = record->label_offset ? 0 : region_label_words(record->label_length);
    size_t width = thread->exact_words + (size_t)thread->event_count * REGION_WORDS_PER_EVENT;
    if ((label_words + 2 * width) * sizeof(uint64_t) > span->size - sizeof *record)
        return damaged(span);

    const uint64_t *totals = record->words + label_words, *at_begin = totals + width;
    CLEANUP_FREE struct region_event *events = memory_zeroed(thread->event_count, sizeof *events);
    struct reader_region region = {
        .figures = figures_of(&visit->scale, record, owner),
        .label = label,
        .file = (const char *)(at_begin + width),
        .begin = {record->begin_address, record->begin_line},
        .end = {record->end_address, record->end_line},
        .events = events,
        .event_count = thread->event_count,
    };
    take_exact(&region.figures, owner, totals, at_begin);
    take_events(events, thread, totals + thread->exact_words, at_begin + thread->exact_words,
                record->depth);
    if (region.figures.calls)
        visit->visitor->region(visit->visitor->context, &region);
    return NULL;
}

static struct error *visit_misuse(struct visit *visit, const struct reader_span *span)
{
    CLEANUP_FREE struct ledger_misuse *record = NULL;
    TRY(load(visit->reader, span, &record));
    struct reader_misuse misuse = {
        .problem = record->texts,
        .place = {record->address, record->line},
        .created_ns = tick_scale_instant_ns(&visit->scale, record->created),
        .count = record->count,
    };
    misuse.subject = misuse.problem + strlen(misuse.problem) + 1;
    misuse.file = misuse.subject + strlen(misuse.subject) + 1;
    visit->visitor->misuse(visit->visitor->context, &misuse);
    return NULL;
}

static struct error *add_owner(struct visit *visit, const struct reader_span *span,
                               const struct ledger_counts *counts, uint64_t end_ns)
{
    struct ledger_region_thread *record;
    struct error *error = load(visit->reader, span, &record);
    arena_keep(&visit->arena, record);
    TRY(error);
    size_t words = (span->size - sizeof *record) / sizeof(uint64_t);
    if ((record->exact_words && record->exact_words != EXACT_QUANTITY_COUNT) ||
        record->event_count > words / (REGION_WORDS_PER_EVENT + 1))
        return damaged(span);
    struct owner *owner = arena_zeroed(&visit->arena, 1, sizeof *owner);
    *owner = (struct owner){.record = record, .end_ns = end_ns};
    // Its own is the last record of a thread with that id before it.
    for (size_t i = span->threads_before; i-- > 0;) {
        const struct ledger_thread *thread = &visit->reader->threads.items[i].record;
        if (thread->tid == record->tid) {
            owner->end_ns = thread->end_ns ?: end_ns;
            owner->counts = &counts->threads.items[i];
            break;
        }
    }
    *map_insert(&visit->owners, span->key, NULL) = (uintptr_t)owner;
    return NULL;
}

struct error *ledger_regions_visit(const struct ledger_reader *reader,
                                   const struct ledger_counts *counts, uint64_t end_ns,
                                   const struct region_visitor *visitor)
{
    if (!reader->region_threads.count && !reader->misuses.count)
        return NULL;
    CLEANUP(visit_deinit) struct visit visit = {.reader = reader, .visitor = visitor};
    TRY(tick_scale_init(&visit.scale, reader));
    array_for_each (span, &reader->region_threads)
        TRY(add_owner(&visit, span, counts, end_ns));
    array_for_each (span, &reader->regions)
        TRY(visit_region(&visit, span));
    array_for_each (span, &reader->misuses)
        TRY(visit_misuse(&visit, span));
    return NULL;
}

static struct error *read_current(const struct ledger_reader *reader,
                                  const struct reader_span *thread_span, char **label)
{
    struct ledger_region_thread thread;
    TRY(ledger_reader_read(reader, &thread, sizeof thread, thread_span->offset));
    array_for_each (span, &reader->regions) {
        if (span->key != thread.current)
            continue;
        struct ledger_region region;
        TRY(ledger_reader_read(reader, &region, sizeof region, span->offset));
        return load_label(reader, span, &region, label);
    }
    return NULL;
}

char *ledger_current_region(const struct ledger_reader *reader, int32_t tid)
{
    char *label = NULL;
    for (size_t i = reader->region_threads.count; !label && i-- > 0;) {
        if (reader->region_threads.items[i].tid == tid)
            error_destroy(read_current(reader, &reader->region_threads.items[i], &label));
    }
    return label;
}
