// A region's record has the totals of the calls that have ended. A call that was still open,
// because the process lives or was killed, has a record of its own, and is added as if it had ended
// with its thread. Records name each other by their addresses in the measured process. Those serve
// here only as keys into maps, and every size is checked against its record's, since the program
// may have overwritten any of it.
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
    const struct exact_counts *counts;      // at that end; NULL if they are not known
    const struct exact_counts *origin;      // what its running totals started from, or NULL
    const struct observed_thread *observed; // at its end, if it has `counts`
};

struct visit {
    const struct ledger_reader *reader;
    const struct region_visitor *visitor;
    struct tick_scale scale;
    struct arena arena;
    ARRAY(const struct exact_counts *) origins; // by thread: its slot's totals before it, or NULL
    struct map slot_totals;                     // by slot: those of the last thread in `origins`
    struct map thread_numbers;                  // by id
    struct map owners;                          // by key
    struct map calls;                           // their spans, by key
};

static void visit_deinit(struct visit *visit)
{
    arena_deinit(&visit->arena);
    array_deinit(&visit->origins);
    map_deinit(&visit->slot_totals);
    map_deinit(&visit->thread_numbers);
    map_deinit(&visit->owners);
    map_deinit(&visit->calls);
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
    bool has_area = region_label_has_area(length);
    if (region_label_words(length) * sizeof(uint64_t) > span->size - sizeof *region)
        return damaged(span);
    uint64_t offset = has_area ? region->words[0] : span->offset + sizeof *region;
    // An area is no hole, so the file's blocks bound what a damaged length can ask for.
    struct stat status;
    bool fits = !has_area ||
                (fstat(reader->fd, &status) == 0 && length / 512 <= (uint64_t)status.st_blocks);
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
                                         const struct ledger_region *region,
                                         const uint64_t *stint_words)
{
    const struct region_totals *totals = &region->totals;
    struct region_stint_words stints;
    memcpy(&stints, stint_words, sizeof stints);
    double squares = (double)totals->squares[1] * 0x1p64 + (double)totals->squares[0];
    return (struct region_figures){
        .flags = region->flags,
        .trace_name = region->trace_name,
        .number = region->number,
        .created_ns = tick_scale_instant_ns(scale, region->created),
        .calls = totals->calls,
        .stints = stints.count,
        .worker_ns = tick_scale_duration_ns(scale, stints.ticks),
        .wall_ns = tick_scale_duration_ns(scale, less_or_zero(totals->inclusive, stints.ticks)),
        .exclusive_ns = tick_scale_duration_ns(scale, totals->exclusive),
        .cpu_ns = tick_scale_duration_ns(scale, less_or_zero(totals->inclusive, totals->off_cpu)),
        .recursive_ns = tick_scale_duration_ns(scale, totals->recursive),
        .min_ns = tick_scale_duration_ns(scale, totals->shortest),
        .max_ns = tick_scale_duration_ns(scale, totals->longest),
        .squared_ns = squares * scale->ns_per_tick * scale->ns_per_tick,
    };
}

static uint64_t ns_since(const struct tick_scale *scale, const struct owner *owner, uint64_t ticks)
{
    uint64_t last_seen = MAX_OF(owner->record->last_seen, ticks);
    return tick_scale_duration_ns(scale, last_seen - ticks) +
           less_or_zero(owner->end_ns, tick_scale_instant_ns(scale, last_seen));
}

static void add_open_call(struct region_figures *figures, const struct tick_scale *scale,
                          const struct ledger_region_call *call, const struct owner *owner)
{
    const struct ledger_region_thread *thread = owner->record;
    uint64_t ns = ns_since(scale, owner, call->began);
    uint64_t children_ns = tick_scale_duration_ns(scale, call->children) +
                           (call->open_children ? ns_since(scale, owner, call->children_since) : 0);
    if (call->is_stint) {
        figures->stints++;
    } else {
        figures->calls++;
        figures->open_calls += 1 + call->untimed_calls;
        figures->exclusive_ns += less_or_zero(ns, children_ns);
        figures->min_ns = MIN_OF(figures->min_ns, ns);
        figures->max_ns = MAX_OF(figures->max_ns, ns);
        figures->squared_ns += (double)ns * (double)ns;
    }
    if (call->outer) {
        figures->recursive_ns += ns;
        return;
    }
    uint64_t seen = less_or_zero(thread->last_seen, call->began);
    figures->open_call_unseen = seen == 0;
    *(call->is_stint ? &figures->worker_ns : &figures->wall_ns) += ns;
    figures->cpu_ns +=
        tick_scale_duration_ns(scale, less_or_zero(seen, thread->off_cpu - call->off_cpu_at_begin));
}

// `*outermost` is NULL if none is open. A live thread may have used the records again meanwhile.
static struct error *add_open_calls(struct visit *visit, struct region_figures *figures,
                                    const struct ledger_region *region, const struct owner *owner,
                                    struct ledger_region_call **outermost)
{
    const struct ledger_region_thread *thread = owner->record;
    const void *key = region->innermost;
    for (size_t left = visit->reader->region_calls.count; key && left > 0; left--) {
        const uint64_t *found = map_find(&visit->calls, (uintptr_t)key);
        if (!found)
            break;
        const struct reader_span *span = (const struct reader_span *)*found;
        CLEANUP_FREE struct ledger_region_call *call = NULL;
        TRY(load(visit->reader, span, &call));
        if (call->region != region->key)
            break;
        if (region_thread_width(thread) * sizeof(uint64_t) > span->size - sizeof *call)
            return damaged(span);
        add_open_call(figures, &visit->scale, call, owner);
        key = call->outer;
        if (!key)
            *outermost = TAKE(call);
    }
    return NULL;
}

static void add_own_cost(struct region_figures *figures, const struct tick_scale *scale,
                         const struct ledger_region_thread *thread, uint64_t inner_calls)
{
    double ns_per_tick = scale->ns_per_tick / REGION_CALIBRATED_PAIRS;
    figures->pair_ns = (double)thread->pair_ticks * ns_per_tick;
    double ours = (double)figures->calls * (double)thread->inside_ticks * ns_per_tick +
                  (double)inner_calls * figures->pair_ns;
    figures->overhead_ns = ours < (double)figures->wall_ns ? (uint64_t)ours : figures->wall_ns;
}

static void take_exact(struct region_figures *figures, const struct owner *owner,
                       const uint64_t *totals, const struct ledger_region_call *open)
{
    bool missed_all = figures->flags & REGION_MISSED_EXACT && owner->record->exact_words &&
                      !totals[EXACT_INSTRUCTIONS];
    figures->has_exact = owner->record->exact_words && !missed_all && (!open || owner->counts);
    for (size_t q = 0; figures->has_exact && q < EXACT_QUANTITY_COUNT; q++) {
        figures->exact.of[q] = totals[q];
        if (open && open->has_exact)
            figures->exact.of[q] += less_or_zero(
                owner->counts->of[q] + (owner->origin ? owner->origin->of[q] : 0), open->words[q]);
    }
}

static void take_bursts(struct region_figures *figures, const struct tick_scale *scale,
                        const struct owner *owner, const uint64_t *totals,
                        const struct ledger_region_call *open)
{
    struct region_burst_words words;
    if (!owner->record->exact_words)
        return;
    memcpy(&words, totals + EXACT_QUANTITY_COUNT, sizeof words);
    figures->observed = words.observed;
    figures->observed.burst_ns = tick_scale_duration_ns(scale, words.ticks);
    figures->slowed_calls = MIN_OF(words.slowed_calls, figures->calls);
    figures->slowed_ns = tick_scale_duration_ns(scale, words.slowed_ticks);
    // The mean has the bursts in it, and no maximum is below the mean.
    if (words.slowed_ticks && figures->calls)
        figures->max_ns = MAX_OF(figures->max_ns,
                                 (figures->wall_ns + figures->recursive_ns + figures->calls - 1) /
                                     figures->calls);
    if (open && open->is_followed && owner->observed) {
        memcpy(&words, open->words + EXACT_QUANTITY_COUNT, sizeof words);
        observed_thread_add_gain(&figures->observed, owner->observed, &words.observed);
    }
}

static void take_events(struct region_event *events, const struct ledger_region_thread *thread,
                        const uint64_t *totals, const struct ledger_region_call *open)
{
    size_t count = thread->event_count, first = thread->exact_words;
    for (size_t i = 0; i < count; i++) {
        uint64_t words[REGION_WORDS_PER_EVENT];
        for (size_t j = 0, at = i * COUNT_OF(words); j < COUNT_OF(words); j++, at++)
            words[j] = totals[first + at] +
                       (open ? less_or_zero(thread->words[at], open->words[first + at]) : 0);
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
    const uint64_t *found = map_find(&visit->owners, (uintptr_t)record->thread);
    if (!found)
        return damaged(span);
    const struct owner *owner = (const struct owner *)*found;
    const struct ledger_region_thread *thread = owner->record;
    size_t label_words = region_label_words(record->label_length);
    size_t width = region_thread_width(thread);
    if ((label_words + width + REGION_STINT_WORDS) * sizeof(uint64_t) > span->size - sizeof *record)
        return damaged(span);

    const uint64_t *totals = record->words + label_words;
    CLEANUP_FREE struct region_event *events = memory_zeroed(thread->event_count, sizeof *events);
    CLEANUP_FREE struct ledger_region_call *open = NULL;
    struct reader_region region = {
        .figures = ended_calls(&visit->scale, record, totals + width),
        .label = label,
        .file = (const char *)(totals + width + REGION_STINT_WORDS),
        .begin = {record->begin_address, record->begin_line},
        .end = {record->end_address, record->end_line},
        .events = events,
        .event_count = thread->event_count,
    };
    struct region_figures *figures = &region.figures;
    figures->tid = thread->tid;
    TRY(add_open_calls(visit, figures, record, owner, &open));
    // A thread that was stopped in the middle of an end has stored one and not the other.
    figures->exclusive_ns = MIN_OF(figures->exclusive_ns, figures->wall_ns);
    add_own_cost(
        figures, &visit->scale, thread,
        record->totals.inner_calls +
            (open && !open->is_stint ? less_or_zero(thread->calls, open->calls_at_begin) : 0));
    take_exact(figures, owner, totals, open);
    take_bursts(figures, &visit->scale, owner, totals, open);
    take_events(events, thread, totals, open);
    if (figures->calls || figures->stints)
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

// Spans come in the order of the file, so each thread's record is indexed once.
static void index_threads(struct visit *visit, size_t count)
{
    for (size_t i = visit->origins.count; i < count; i++) {
        const struct ledger_thread *thread = &visit->reader->threads.items[i].record;
        uint64_t *slot_totals = map_insert(&visit->slot_totals, thread->slot, NULL);
        *array_push(&visit->origins) = (const struct exact_counts *)*slot_totals;
        *slot_totals = (uintptr_t)&thread->slot_totals;
        *map_insert(&visit->thread_numbers, (uint32_t)thread->tid, NULL) = i;
    }
}

static struct error *add_owner(struct visit *visit, const struct reader_span *span,
                               const struct ledger_counts *counts, uint64_t end_ns)
{
    struct ledger_region_thread *record;
    struct error *error = load(visit->reader, span, &record);
    arena_keep(&visit->arena, record);
    TRY(error);
    size_t words = (span->size - sizeof *record) / sizeof(uint64_t);
    if ((record->exact_words && record->exact_words != REGION_EXACT_WORDS) ||
        record->event_count > words / (REGION_WORDS_PER_EVENT + 1))
        return damaged(span);
    record->tid = span->tid;
    struct owner *owner = arena_zeroed(&visit->arena, 1, sizeof *owner);
    *owner = (struct owner){.record = record, .end_ns = end_ns};
    // Its own is the last record of a thread with that id before it.
    index_threads(visit, span->threads_before);
    const uint64_t *number = map_find(&visit->thread_numbers, (uint32_t)record->tid);
    if (number) {
        owner->end_ns = visit->reader->threads.items[*number].record.end_ns ?: end_ns;
        owner->counts = &counts->threads.items[*number];
        owner->observed = &visit->reader->threads.items[*number].record.simulated;
        owner->origin = visit->origins.items[*number];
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
    array_for_each (span, &reader->region_calls)
        *map_insert(&visit.calls, span->key, NULL) = (uintptr_t)span;
    array_for_each (span, &reader->regions)
        TRY(visit_region(&visit, span));
    array_for_each (span, &reader->misuses)
        TRY(visit_misuse(&visit, span));
    return NULL;
}

static const struct reader_span *span_of(const reader_span_list *spans, const void *key)
{
    array_for_each (span, spans) {
        if (span->key == (uintptr_t)key)
            return span;
    }
    return NULL;
}

static struct error *read_current(const struct ledger_reader *reader,
                                  const struct reader_span *span, char **label)
{
    struct ledger_region_thread thread;
    struct ledger_region_call call;
    CLEANUP_FREE struct ledger_region *region = NULL;
    TRY(ledger_reader_read(reader, &thread, sizeof thread, span->offset));
    if (!(span = span_of(&reader->region_calls, thread.latest)))
        return NULL;
    TRY(ledger_reader_read(reader, &call, sizeof call, span->offset));
    if (!(span = span_of(&reader->regions, call.region)))
        return NULL;
    TRY(load(reader, span, &region));
    return load_label(reader, span, region, label);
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
