// Times the classes of instruction, and finds the core's width and window. Only x86-64 has kernels
// for this; elsewhere these figures stay unmeasured.
#pragma once

#include "base/calibration.h"

struct instruction_trials;

// They last as long as the process.
struct instruction_trials *instruction_trials_create(void);
// Tries each kernel once more, in about 10 ms.
void instruction_trials_extend(struct instruction_trials *trials);
// Fills in the figures from all trials so far. Returns whether those agree well, which they do not
// while another hardware thread shares the core.
bool instruction_trials_conclude(struct instruction_trials *trials,
                                 struct calibration *calibration);
