// The causes that a Python script's own lines can mend.
#pragma once

#include "analysis/diagnosis/diagnosis.h"

void script_causes_find(struct diagnosis *diagnosis);
// The part of the run's work that went into translating imports. The user will time a change
// without fathom, and so without this.
double script_seconds_translating(const struct analysis *analysis);
