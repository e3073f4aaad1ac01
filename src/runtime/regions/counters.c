// A thread's counts, read by the program itself. Its running totals hold those of its workers.
#include <fathom.h>

#include "base/macros.h"
#include "runtime/regions/bursts.h"
#include "runtime/regions/marks.h"
#include "runtime/regions/records.h"
#include "runtime/regions/setup.h"

#define SIMULATED(name, member)                                           \
    {                                                                     \
        name, offsetof(struct observed_thread, member) / sizeof(uint64_t) \
    }

// Only a full simulation has counts to read. What bursts have seen so far is biased towards slow
// code until the collector weighs it by instruction, and an estimate from it could even fall.
static const struct {
    char name[16];
    size_t word; // of struct observed_thread
} simulated_counts[] = {
    SIMULATED("l1d_misses", l1_misses),   SIMULATED("l2_misses", l2_misses),
    SIMULATED("llc_accesses", l2_misses), SIMULATED("llc_misses", last_misses),
    SIMULATED("tlb_misses", tlb_misses),  SIMULATED("branch_misses", mispredictions),
};

enum {
    COUNTER_WALL,
    COUNTER_CPU,
    COUNTER_FIRST_EXACT,
    COUNTER_FIRST_SIMULATED = COUNTER_FIRST_EXACT + EXACT_QUANTITY_COUNT,
    COUNTER_FIRST_MEASURE = COUNTER_FIRST_SIMULATED + COUNT_OF(simulated_counts),
    COUNTER_FIRST_EVENT = 1 << 20, // for a measure that is just one event's count
};

static bool same_name(struct label name, const char *other)
{
    return label_equals(name, other, label_of(other).length);
}

static int counter_of_measure(const struct region_measure *measure, size_t number)
{
    bool is_plain = measure->end_event == measure->first_event + 1 &&
                    measure->weights[measure->first_event] == 1 && !measure->by_kind_of_core;
    return is_plain ? COUNTER_FIRST_EVENT + (int)measure->first_event
                    : COUNTER_FIRST_MEASURE + (int)number;
}

static int find_counter(const struct recorder *recorder, struct label name)
{
    if (same_name(name, "wall_ns"))
        return COUNTER_WALL;
    if (same_name(name, "cpu_ns"))
        return COUNTER_CPU;
    for (int q = 0; recorder->exact && q < EXACT_QUANTITY_COUNT; q++) {
        if (same_name(name, exact_quantity_name(q)))
            return COUNTER_FIRST_EXACT + q;
    }
    for (size_t i = 0; i < COUNT_OF(simulated_counts); i++) {
        if (recorder->exact && recorder->bursts->is_full &&
            same_name(name, simulated_counts[i].name))
            return COUNTER_FIRST_SIMULATED + (int)i;
    }
    for (size_t i = 0; i < recorder->setup->measure_count; i++) {
        if (same_name(name, setup_measure(recorder->setup, i)->name))
            return counter_of_measure(setup_measure(recorder->setup, i), i);
    }
    return REGIONS_NO_COUNT;
}

int counter_of_label(struct label name)
{
    struct recorder *recorder = recorder_take();
    if (!recorder)
        return REGIONS_NO_COUNT;
    int counter = find_counter(recorder, name);
    recorder_release(recorder);
    return counter;
}

int regions_counter(const char *name)
{
    return name ? counter_of_label(label_of(name)) : REGIONS_NO_COUNT;
}

// What a thread or a region has, as far as it has been read.
struct view {
    struct recorder *recorder;
    struct ledger_region *region; // NULL: the thread
    const struct ledger_region_call *open;
    bool has_times, has_exact;
    uint64_t wall, off_cpu;
    const struct exact_counts *exact;
    const uint64_t *observed;
};

static void take_times(struct view *view)
{
    struct recorder *recorder = view->recorder;
    struct ledger_region_thread *thread = recorder->thread;
    uint64_t now = recorder_now(recorder);
    view->has_times = true;
    view->wall = view->region ? view->region->totals.inclusive : now - recorder->started;
    view->off_cpu = view->region ? view->region->totals.off_cpu : thread->off_cpu;
    if (view->open) {
        view->wall += now - view->open->began;
        view->off_cpu += thread->off_cpu - view->open->off_cpu_at_begin;
    }
}

// A region's record holds the share of one thread.
ALWAYS_INLINE uint64_t of_workers(const struct view *view, size_t total)
{
    return view->region ? 0 : view->recorder->of_workers[total];
}

static int64_t read_time(struct view *view, bool on_cpu)
{
    if (on_cpu && !cpu_clock_is_precise(&view->recorder->cpu)) {
        view->recorder->cpu.due = 0;
        view->has_times = false;
    }
    if (!view->has_times)
        take_times(view);
    uint64_t cpu = view->wall - MIN_OF(view->off_cpu, view->wall) + of_workers(view, TOTAL_CPU);
    return (int64_t)ticks_to_ns(on_cpu ? cpu : view->wall);
}

// `now` is the thread's word at that index.
ALWAYS_INLINE uint64_t word_of(const struct view *view, size_t index, uint64_t now)
{
    if (!view->region)
        return now;
    return region_counts(view->region)[index] + (view->open ? now - view->open->words[index] : 0);
}

static int64_t read_exact(struct view *view, size_t quantity)
{
    if (!view->has_exact)
        view->exact = recorder_read_exact(view->recorder);
    view->has_exact = true;
    if (!view->exact || (view->open && !view->open->has_exact))
        return REGIONS_NO_COUNT;
    return (int64_t)(word_of(view, quantity, view->exact->of[quantity]) +
                     of_workers(view, quantity));
}

static int64_t read_simulated(struct view *view, size_t word)
{
    const struct recorder *recorder = view->recorder;
    // Where exact counting has ended, so has the simulation.
    if (read_exact(view, EXACT_INSTRUCTIONS) == REGIONS_NO_COUNT || !recorder->bursts->is_full)
        return REGIONS_NO_COUNT;
    view->observed = view->observed ?: (const uint64_t *)region_bursts_read(recorder);
    return (int64_t)(word_of(view, EXACT_QUANTITY_COUNT + word, view->observed[word]) +
                     of_workers(view, TOTAL_FIRST_SIMULATED + word));
}

// An event that shared its counter is scaled to the whole time on the CPU.
static int64_t scaled(struct view *view, uint64_t count, uint64_t missed_ns)
{
    uint64_t cpu_ns = (uint64_t)read_time(view, true);
    if (!count || missed_ns >= cpu_ns)
        return REGIONS_NO_COUNT;
    return (int64_t)((unsigned __int128)count * cpu_ns / (cpu_ns - missed_ns));
}

ALWAYS_INLINE int64_t read_event(struct view *view, size_t number, bool is_scaled)
{
    struct thread_event *event = &view->recorder->events[number];
    thread_event_read(event);
    size_t index = view->recorder->thread->exact_words + number * REGION_WORDS_PER_EVENT;
    size_t total = TOTAL_FIRST_EVENT + number * REGION_WORDS_PER_EVENT;
    int64_t count = (int64_t)(word_of(view, index, event->words->count) + of_workers(view, total));
    uint64_t missed_ns =
        word_of(view, index + 1, event->words->missed_ns) + of_workers(view, total + 1);
    if (missed_ns && is_scaled)
        count = scaled(view, (uint64_t)count, missed_ns);
    return *event->error || count < 0 ? REGIONS_NO_COUNT : count;
}

static int64_t read_measure(struct view *view, size_t number)
{
    const struct region_measure *measure = setup_measure(view->recorder->setup, number);
    int64_t sum = 0;
    for (size_t i = measure->first_event; i < measure->end_event; i++) {
        int64_t count = measure->weights[i] ? read_event(view, i, !measure->by_kind_of_core) : 0;
        if (count == REGIONS_NO_COUNT)
            return REGIONS_NO_COUNT;
        sum += count * measure->weights[i];
    }
    return sum;
}

ALWAYS_INLINE void read_any(struct recorder *recorder, struct ledger_region *region,
                            const struct ledger_region_call *open, const int *counters,
                            size_t count, int64_t *values)
{
    struct view view = {.recorder = recorder, .region = region, .open = open};
    for (size_t i = 0; i < count; i++) {
        size_t counter = (size_t)counters[i];
        if (counter < COUNTER_FIRST_EXACT)
            values[i] = read_time(&view, counter == COUNTER_CPU);
        else if (counter < COUNTER_FIRST_SIMULATED)
            values[i] = read_exact(&view, counter - COUNTER_FIRST_EXACT);
        else if (counter < COUNTER_FIRST_MEASURE)
            values[i] =
                read_simulated(&view, simulated_counts[counter - COUNTER_FIRST_SIMULATED].word);
        else if (counter - COUNTER_FIRST_EVENT < recorder->thread->event_count)
            values[i] = read_event(&view, counter - COUNTER_FIRST_EVENT, true);
        else if (counter - COUNTER_FIRST_MEASURE < recorder->setup->measure_count)
            values[i] = read_measure(&view, counter - COUNTER_FIRST_MEASURE);
        else
            values[i] = REGIONS_NO_COUNT;
    }
}

// What a read takes is in the hardware's counts, so the usual case makes no call: events that are
// on their counters and have missed nothing. False if it is another. A `region` has an `open` call.
ALWAYS_INLINE bool read_plain(const struct recorder *recorder, struct ledger_region *region,
                              const struct ledger_region_call *open, const int *counters,
                              size_t count, int64_t *values)
{
    const struct ledger_region_thread *thread = recorder->thread;
    const struct region_event_words *totals = NULL, *begun = NULL;
    if (region) {
        totals = (const void *)(region_counts(region) + thread->exact_words);
        begun = (const void *)(open->words + thread->exact_words);
    }
    for (size_t i = 0, events = thread->event_count; i < count; i++) {
        size_t number = (size_t)counters[i] - COUNTER_FIRST_EVENT;
        values[i] = REGIONS_NO_COUNT;
        if (UNLIKELY(number >= events)) {
            if (counters[i] == REGIONS_NO_COUNT)
                continue;
            return false;
        }
        const struct thread_event *event = &recorder->events[number];
        struct region_event_words now;
        if (!perf_page_read(event->page, &now.count, &now.missed_ns))
            return false;
        if (region) {
            now.count += totals[number].count - begun[number].count;
            now.missed_ns += totals[number].missed_ns - begun[number].missed_ns;
        }
        if (now.missed_ns + event->base.missed_ns)
            return false;
        values[i] = (int64_t)(now.count + event->base.count);
    }
    return true;
}

static void read_nothing(size_t count, int64_t *values)
{
    while (count-- > 0)
        values[count] = REGIONS_NO_COUNT;
}

void regions_read(const int *counters, size_t count, int64_t *values)
{
    struct recorder *recorder = recorder_take();
    if (!recorder) {
        read_nothing(count, values);
        return;
    }
    if (recorder->reads != READS_OWN ||
        !read_plain(recorder, NULL, NULL, counters, count, values)) {
        recorder->reads = recorder->of_workers[TOTAL_CPU] ? READS_WITH_WORKERS : READS_OWN;
        read_any(recorder, NULL, NULL, counters, count, values);
    }
    recorder_release(recorder);
}

__attribute__((noinline)) static void
read_inside(const struct fathom_region *region, const int *counters, size_t count, int64_t *values)
{
    struct recorder *recorder = region ? recorder_take() : NULL;
    if (!recorder) {
        read_nothing(count, values);
        return;
    }
    struct ledger_region *record = records_find_by_handle(recorder, region);
    const struct ledger_region_call *open = record ? record->innermost : NULL;
    while (open && open->outer)
        open = open->outer;
    if (record)
        read_any(recorder, record, open, counters, count, values);
    for (size_t i = 0; !record && i < count; i++)
        values[i] = counters[i] < 0 ? REGIONS_NO_COUNT : 0;
    recorder_release(recorder);
}

void regions_read_inside(const struct fathom_region *region, const int *counters, size_t count,
                         int64_t *values)
{
    struct recorder *recorder = first_recorder;
    if (region && recorder->state == RECORDER_FULL && recorder->thread->event_count &&
        recorder->events->is_readable) {
        recorder_mark_taken(recorder);
        struct ledger_region *record = records_known_by_handle(recorder, region);
        const struct ledger_region_call *open = record ? record->innermost : NULL;
        bool done =
            open && !open->outer && read_plain(recorder, record, open, counters, count, values);
        recorder_release(recorder);
        if (done)
            return;
    }
    read_inside(region, counters, count, values);
}

int fathom_counter(const char *name)
{
    return regions_counter(name);
}

void fathom_read(const int *counters, size_t count, int64_t *values)
{
    if (UNLIKELY(count && (!counters || !values)))
        regions_misuse("a null array was given to fathom_read", NULL, 0, REGION_CALLER(NULL, 0));
    else
        regions_read(counters, count, values);
}
