// Divides one thread's time among calling contexts.
//
// Clocks say how long the thread has run, been preempted and been blocked; samples say where. A
// sample of the running thread takes what is new of the first two, and one of the blocked thread
// what is new of the third. What no sample takes is left over, and shown as such.
#pragma once

#include "base/array.h"
#include "base/clock.h"
#include "base/map.h"
#include "ledger/sample.h"

struct context_time {
    uint32_t context;
    uint64_t samples;
    uint64_t cpu_ns;
    uint64_t off_cpu_ns;
    uint64_t preempted_ns; // a part of off_cpu_ns
};

struct thread_clocks {
    uint64_t cpu_ns;
    uint64_t preempted_ns;
    uint64_t blocked_ns;
};

// Time that a sample has just taken, kept until the time series has placed it.
struct spell {
    uint32_t context;
    bool is_blocked;
    uint64_t ns;
    uint64_t end_ns;
};

typedef ARRAY(struct spell) spell_list;

struct timeline {
    spell_list *spells; // or NULL
    int32_t tid;
    uint64_t start_ns;
    struct thread_clocks known;
    struct thread_clocks taken;
    uint64_t waited_ns;   // of the last sample
    uint64_t burst_ns;    // likewise
    uint64_t restored_ns; // the part of that which burst_time.h has given to contexts
    ARRAY(struct context_time) times;
    struct map indexes;
};

void timeline_deinit(struct timeline *timeline);

// Moves all of its times to `shared`, and leaves it empty.
void timeline_hand_over(struct timeline *timeline, struct timeline *shared);

// Reads the clocks of a sample that says how long the thread has waited in system calls.
void timeline_advance(struct timeline *timeline, const struct sample *sample);
// Leaves over the time that no sample has taken, because those that should have were lost.
void timeline_skip(struct timeline *timeline, bool blocked_too);

void timeline_add_running(struct timeline *timeline, uint32_t context);
void timeline_add_blocked(struct timeline *timeline, uint32_t context, uint64_t at_most_ns);
// The same, but not counted as a sample.
void timeline_extend_blocked(struct timeline *timeline, uint32_t context, uint64_t at_most_ns);
