// What `fathom doctor` finds out about the kernel and the PMU.
#pragma once

#include "sources/survey.h"

// Describes the machine and adds its checks. The texts are the survey's.
void diagnose_counters(struct survey *survey, struct checkup *checkup);

// Adds a check that passed if `outcome` is present, and gives whether it did.
bool checkup_add(struct checkup *checkup, const char *name, const char *description,
                 struct reading outcome);
void checkup_deinit(struct checkup *checkup);
