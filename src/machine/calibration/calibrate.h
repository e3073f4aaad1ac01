// Gives this kind of machine's calibration: from the cache, or else by measuring it.
#pragma once

#include "base/calibration.h"

struct calibration_request {
    bool may_measure;
    bool whole_job; // see topology.h
};

// It takes at most two seconds, and leaves the calibration empty if there is none to be had.
void calibration_obtain(struct calibration_request request, struct calibration *calibration);
