// The arithmetic peaks of one core, and what a misprediction, a page fault and a system call cost.
#pragma once

#include "base/calibration.h"

// Tries each once more, and keeps the better figures. The calibration has its clock.
void events_measure(struct calibration *calibration);
