// The cycles and cache columns of a thread that `fathom run` is simulating.
#pragma once

#include "isa/class.h"
#include "simulate/observed.h"
#include "top/watch/row.h"

// Bursts grow rare as a job gets older, so an interval may have none. It then gets the rates of the
// last one that had. It starts as `{0}`.
struct thread_simulation {
    struct observed_thread totals; // at the last reading
    uint64_t accesses;
    double gained_accesses; // since the reading before
    double burst_seconds;
    // For each access:
    struct known_rate {
        bool is_known;
        double value;
    } l1_misses, l2_misses, last_misses;
};

void thread_simulation_advance(struct thread_simulation *simulation,
                               const struct observed_thread *totals,
                               const struct exact_counts *counts);
// Once the row has its times and exact counts.
void thread_simulation_fill(const struct thread_simulation *simulation, struct task_row *row);
