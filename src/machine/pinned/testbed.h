// One thread pinned to each core that this process may use, each with memory that it touched first.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "machine/team.h"

enum {
    MOST_CACHE_LEVELS = 4
};

struct testbed_cache {
    uint64_t bytes;
    unsigned sharers; // among the testbed's cores
};

struct testbed_core {
    unsigned cpu;
    struct testbed_cache caches[MOST_CACHE_LEVELS];
    unsigned cache_levels;
    double *memory; // full of ones, and aligned to a huge page
    // What is beyond the caches when all cores work, and when the first works alone. They are
    // smaller than that if the testbed `is_cramped`.
    uint64_t bytes_together;
    uint64_t bytes_alone;
    void *allocation;
};

struct testbed {
    struct hwloc_topology *topology;
    struct team *team;
    ARRAY(struct testbed_core) cores;
    unsigned cpus; // the hardware threads of those
    uint64_t room; // the memory that was free to take
    bool is_cramped;
    bool is_unpinned;
};

// `testbed` needs testbed_deinit even after a failure.
MUST_USE struct error *testbed_init(struct testbed *testbed);
void testbed_deinit(struct testbed *testbed);
// Starts the threads, and gives them `multiple` times as much memory as they have cache, but at
// most half of the room.
MUST_USE struct error *testbed_start(struct testbed *testbed, unsigned multiple);

// The part of a cache that a core has to itself; `level` starts at 0.
uint64_t testbed_cache_share(const struct testbed_core *core, unsigned level, bool alone);
// The same for the last level, or 0 if none is known.
uint64_t testbed_last_cache_share(const struct testbed_core *core, bool alone);
