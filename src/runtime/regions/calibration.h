// Measures what a begin and an end cost on this thread, for its record.
#pragma once

#include "runtime/regions/recorder.h"

// The recorder is taken, all before it are too, and signals are blocked.
void calibration_run(struct recorder *recorder);
