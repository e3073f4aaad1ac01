// What the translator tells libfathom of the bursts of simulation, so that regions get their
// simulated counts, and a call that a burst has slowed is not taken for the program's own doing.
#pragma once

#include <stdbool.h>

#include "simulate/observed.h"

// One for each thread, in the translator's memory.
struct burst_progress {
    bool
        is_tracing; // the totals are then behind, until the thread asks with MONITOR_REQUEST_BURSTS
    bool is_full;   // it will be for good
    struct observed_thread totals;
};

// A question about the job's schedule, and its answer. Times are nanoseconds.
struct burst_window {
    uint64_t past;      // how far to look back
    uint64_t in_bursts; // of that time
    // From now, for the burst that is under way or else the next. With none, it ends in 0.
    int64_t starts_in;
    int64_t ends_in;
};
