// Measures the machine's roofs: each is the best of many short trials of several kernels.
#pragma once

#include "base/machine_figures.h"
#include "machine/pinned/testbed.h"

// For testbed_start: caches keep a part of arrays that are only a few times their size.
enum {
    PEAK_CACHE_MULTIPLE = 8
};

// `done` goes from 0 to 1.
typedef void peak_progress(double done);

// Tries every kernel once, and then the promising ones again until the time is up. A level that
// the started testbed has no room for gets no roof.
void peak_measure(const struct testbed *testbed, double seconds, peak_progress *progress,
                  roof_list *roofs);
