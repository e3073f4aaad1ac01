// The ledger's records of regions. Each belongs to one thread, which updates it in place so that it
// is valid after every store: a thread that is killed loses at most the call that it was ending.
// Times are ticks (ticks.h). To a reader a pointer is only a name: the `key` of another record.
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>

#include "ledger/layout.h"

// What bursts of simulation have done in a region. A call has the thread's `observed` at its begin.
struct region_burst_words {
    struct observed_thread observed; // in the calls that were long enough to be followed
    uint64_t ticks;                  // in bursts
    // The calls, and the parts of calls, that the longest and the squares leave out.
    uint64_t slowed_calls;
    uint64_t slowed_ticks;
};

// Counts are words: the exact quantities and the above if the thread has them, then two for each
// event.
struct region_event_words {
    uint64_t count;
    uint64_t missed_ns; // on a CPU, but not on a counter
};

// The stints in which a thread has worked for other threads' calls of a region
// (runtime/regions/teams.c). They are no calls, but their time is a part of `inclusive`.
struct region_stint_words {
    uint64_t count;
    uint64_t ticks;
};

enum {
    REGION_WORDS_PER_EVENT = sizeof(struct region_event_words) / sizeof(uint64_t),
    REGION_EXACT_WORDS =
        EXACT_QUANTITY_COUNT + sizeof(struct region_burst_words) / sizeof(uint64_t),
    REGION_STINT_WORDS = sizeof(struct region_stint_words) / sizeof(uint64_t),
    REGION_CALIBRATED_PAIRS = 32,
    REGION_CPU_PERIOD_NS = 50000,
    REGION_LABEL_CHUNK = 16,
};

// A thread has one, and another for the signal handlers that interrupt its own calls of regions.
struct ledger_region_thread {
    struct ledger_record record;
    int32_t tid;
    const void *key;
    uint32_t exact_words;
    uint32_t event_count;
    uint64_t pair_ticks;               // what REGION_CALIBRATED_PAIRS begins and ends cost
    uint64_t inside_ticks;             // the part of that which the region's own time includes
    struct ledger_region_call *latest; // the open call that was begun last, or one of no region
    uint64_t calls;                    // that it has begun
    uint64_t off_cpu;                  // up to `last_seen`
    uint64_t last_seen;
    // The events' latest words, then for each a word with the error that stopped it, or 0.
    uint64_t words[];
};

// The words of a set of counts.
static inline size_t region_thread_width(const struct ledger_region_thread *thread)
{
    return thread->exact_words + (size_t)thread->event_count * REGION_WORDS_PER_EVENT;
}

// Room for an open call. A thread's are one list: the open ones as they began, then the free ones.
struct ledger_region_call {
    struct ledger_record record;
    uint8_t has_exact;
    uint8_t is_followed; // by the simulation
    uint8_t traced;
    uint8_t is_stint; // the thread works for another's call; this one is in no list
    const void *key;
    struct ledger_region_call *earlier, *later;
    struct ledger_region *region;
    struct ledger_region_call *outer; // the open call of the same region around this one
    struct ledger_region_call *parent;
    uint64_t began;
    uint64_t off_cpu_at_begin;
    uint64_t calls_at_begin;
    uint64_t burst_ns_at_begin;
    uint64_t open_children;
    uint64_t children; // the time with a child open, up to `children_since` if one still is
    uint64_t children_since;
    uint64_t untimed_calls; // of its region, open inside it, that were given no record
    uint64_t words[];       // the thread's counts when it began, unless it has an outer call
};

enum region_flags {
    REGION_NUMBERED = 1 << 0,
    // Without this, time off the CPU is found only every REGION_CPU_PERIOD_NS.
    REGION_PRECISE_CPU = 1 << 1,
    // Its exact counts could not be read in some call.
    REGION_MISSED_EXACT = 1 << 2,
};

// Of calls that have ended. The last four seldom change.
struct region_totals {
    uint64_t calls;
    uint64_t inclusive;
    uint64_t exclusive;
    uint64_t shortest;
    uint64_t longest;
    uint64_t squares[2];  // of the durations: the low and high half
    uint64_t inner_calls; // of any region, while this one was open
    uint64_t off_cpu;
    uint64_t recursive; // the durations of calls inside another of the same region
};

struct ledger_region {
    struct ledger_record record;
    uint32_t flags : 4;
    uint32_t trace_name : 28; // its number in the trace, or 0
    const void *key;
    const struct ledger_region_thread *thread;
    int64_t number;
    uint64_t created;
    uint64_t begin_address; // return addresses, of the first begin and the first end
    uint64_t end_address;
    uint32_t begin_line; // if the program gave them
    uint32_t end_line;

    // Every call touches the rest, which with a short label is two cache lines.
    struct ledger_region *successor;      // the one that was begun next, last time
    struct ledger_region_call *innermost; // its open call that was begun last
    const char *label;
    uint64_t label_length;
    struct region_totals totals;
    // The label padded with zeros or, if it is too long for a record, the offset of its area; the
    // totals of counts; the words of stints; the file, which may be empty.
    uint64_t words[];
};

static inline bool region_label_has_area(uint64_t length)
{
    return length >= 1 << 16;
}

static inline uint64_t region_label_words(uint64_t length)
{
    uint64_t chunks = region_label_has_area(length) ? 1 : length / REGION_LABEL_CHUNK + 1;
    return chunks * (REGION_LABEL_CHUNK / sizeof(uint64_t));
}

struct ledger_misuse {
    struct ledger_record record;
    uint32_t line;
    uint64_t address;
    uint64_t created;
    uint64_t count;
    char texts[]; // the problem, its subject and the file, each terminated
};

// What the collector asks of regions: a file in the job's folder, absent if there is nothing to
// ask.
#define REGION_SETUP_NAME "regions"

enum {
    REGION_MEASURE_NAME_CAPACITY = 128
};

// It is followed by its events' attributes, and they by its measures.
struct region_setup {
    uint64_t precise_cpu; // whatever it costs
    uint32_t event_count;
    uint32_t measure_count;
};

// A quantity that the program can read for itself: a sum of counts times weights.
struct region_measure {
    char name[REGION_MEASURE_NAME_CAPACITY];
    uint32_t first_event, end_event; // the others have no weight
    uint64_t by_kind_of_core;        // so an event is off its counter on the other kinds
    int64_t weights[];               // one for each event
};
