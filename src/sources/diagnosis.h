// What `fathom doctor` finds out about the kernel and the PMU.
#pragma once

#include "sources/survey.h"

// Describes the machine and adds its checks. The texts are the survey's.
void diagnose_counters(struct survey *survey, struct diagnosis *diagnosis);

// Adds a check that passed if `outcome` is present, and gives whether it did.
bool diagnosis_add(struct diagnosis *diagnosis, const char *name, const char *description,
                   struct reading outcome);
void diagnosis_deinit(struct diagnosis *diagnosis);
