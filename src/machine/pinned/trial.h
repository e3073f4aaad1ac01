// One short timed run of a kernel, on the first core or on all at once.
#pragma once

#include "machine/kernels.h"
#include "machine/pinned/testbed.h"

enum {
    LEVEL_OF_MEMORY = MOST_CACHE_LEVELS
};

struct trial {
    const struct flop_kernel *flop_kernel; // one of these two
    const struct array_kernel *array_kernel;
    unsigned level; // where the arrays lie: a cache, from 0, or LEVEL_OF_MEMORY
    bool alone;
};

// FLOPs or bytes, loaded plus stored, in a second.
struct trial_result {
    double rate;
    double rate_on_cpu; // leaving out the time for which threads were preempted
};

// `places` has a number for each core, starts as zeros, and is kept from trial to trial.
struct trial_result trial_run_kernel(const struct testbed *testbed, const struct trial *trial,
                                     uint64_t *places);

// The size of a core's arrays for a level, or 0 if it has no room for them.
uint64_t trial_data_bytes(const struct testbed *testbed, const struct testbed_core *core,
                          unsigned level, bool alone);
