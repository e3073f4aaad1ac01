// What one thread needs to measure regions.
#pragma once

#include "runtime/clock/ticks.h"
#include "runtime/monitor/counts.h"
#include "runtime/regions/cpu_clock.h"
#include "runtime/regions/events.h"
#include "runtime/regions/handles.h"
#include "runtime/regions/table.h"

enum recorder_state {
    RECORDER_TAKEN, // or not made yet, or wiped by a fork
    RECORDER_PLAIN, // it has only the tick counter to read
    RECORDER_FULL,
};

// Whether the program has read the thread's running totals, and what they hold.
enum recorder_reads {
    READS_NONE,
    READS_OWN,
    READS_WITH_WORKERS,
};

// Running totals, as words: the exact quantities, a full simulation's counts, the ticks on the CPU,
// and the events' words.
enum {
    TOTAL_FIRST_SIMULATED = EXACT_QUANTITY_COUNT,
    TOTAL_CPU = TOTAL_FIRST_SIMULATED + sizeof(struct observed_thread) / sizeof(uint64_t),
    TOTAL_FIRST_EVENT,
};

static inline size_t totals_width(const struct region_setup *setup)
{
    return TOTAL_FIRST_EVENT + (size_t)setup->event_count * REGION_WORDS_PER_EVENT;
}

// The thread's work in another's team. teams.c explains it.
struct stint {
    struct region_team *team;         // NULL between stints
    struct ledger_region_call *calls; // linked by `later`; the first `call_count` are open
    size_t call_count;
    bool has_totals;
    uint64_t *totals; // at its begin
};

struct recorder {
    volatile enum recorder_state state;
    enum recorder_state free_state;
    struct ledger_region_thread *thread;
    struct ledger_region *expected;   // the guess at the next label
    struct ledger_region *last_begun; // by label
    struct cpu_clock cpu;
    struct ledger_region **by_handle;
    size_t handle_capacity;
    struct table by_label;

    struct count_source *exact;
    const struct burst_progress *bursts; // never NULL
    uint64_t shortest_followed;          // the mean call, in ticks, from which bursts are followed
    struct thread_event *events;
    size_t width; // the words of a set of counts
    const struct region_setup *setup;
    uint64_t started;

    enum recorder_reads reads;
    uint64_t *of_workers; // the running totals of the teams that it has led
    struct region_team *spare_teams;
    struct stint stint;

    size_t call_count;             // how many records of calls it has
    struct ledger_region *scratch; // not in the ledger: for calibration
    bool has_parents_calls;        // the thread was forked, perhaps inside regions
    struct recorder *next;         // for signal handlers that find this one taken
};

// Never NULL.
extern THREAD_LOCAL struct recorder *first_recorder __attribute__((visibility("hidden")));

ALWAYS_INLINE void recorder_mark_taken(struct recorder *recorder)
{
    recorder->state = RECORDER_TAKEN;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

ALWAYS_INLINE void recorder_release(struct recorder *recorder)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    recorder->state = recorder->free_state;
}

struct recorder *recorder_take_another(void);

// NULL if the thread cannot be measured.
ALWAYS_INLINE struct recorder *recorder_take(void)
{
    struct recorder *recorder = first_recorder;
    if (UNLIKELY(recorder->state == RECORDER_TAKEN))
        return recorder_take_another();
    recorder_mark_taken(recorder);
    return recorder;
}

ALWAYS_INLINE uint64_t recorder_now(struct recorder *recorder)
{
    uint64_t now = ticks_now();
    if (UNLIKELY(cpu_clock_is_behind(&recorder->cpu, now)))
        return cpu_clock_catch_up(&recorder->cpu, recorder->thread);
    return recorder->thread->last_seen = now;
}

ALWAYS_INLINE void recorder_read_events(struct recorder *recorder)
{
    for (size_t i = 0; i < recorder->thread->event_count; i++)
        thread_event_read(&recorder->events[i]);
}

// NULL if there are none.
ALWAYS_INLINE const struct exact_counts *recorder_read_exact(struct recorder *recorder)
{
    return recorder->exact ? count_source_read(recorder->exact) : NULL;
}

// Gives CPU time to calls of any length, whatever it costs.
void recorder_make_precise(struct recorder *recorder);
