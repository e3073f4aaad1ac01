// Measures the whole calibration, in a child process and within two seconds.
#pragma once

#include "base/calibration.h"

// Returns whether it got through. If not, the calibration has what there was time for, and is
// marked as disturbed. `whole_job` is explained in topology.h.
bool calibration_measure(bool whole_job, struct calibration *calibration);
