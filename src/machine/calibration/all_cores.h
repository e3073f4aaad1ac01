// What takes several cores to measure: their bandwidth together, and the cost of sharing a line.
#pragma once

#include "machine/calibration/topology.h"

// It ends by `deadline_ns`, with whatever it has by then. Returns whether the threads had their
// cores to themselves.
bool all_cores_measure(const struct calibration_topology *topology, uint64_t deadline_ns,
                       struct calibration *calibration);
