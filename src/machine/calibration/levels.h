// The latency and the bandwidth of each level of memory for one core, and the cost of a TLB miss.
#pragma once

#include "machine/calibration/buffer.h"
#include "machine/calibration/topology.h"

struct level_trials {
    struct buffer buffer;
    char *sparse; // with a page in use here and there, or NULL
    uint64_t random[4];
};

// The buffer is filled until `deadline_ns`. Levels for which it is then too small are left out.
void level_trials_init(struct level_trials *trials, const struct calibration_topology *topology,
                       uint64_t deadline_ns, struct calibration *calibration);
void level_trials_deinit(struct level_trials *trials);
// Tries each level once more, and keeps the better figures.
void level_trials_extend(struct level_trials *trials, struct calibration *calibration);
