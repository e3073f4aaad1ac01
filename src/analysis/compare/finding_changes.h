// Which findings went or came between two runs, and what came of the gain that each promised.
#pragma once

#include "analysis/analysis.h"

struct finding_change {
    const struct finding *before; // NULL for a new one
    const struct finding *after;  // NULL for one that is gone
    // How much less time the earlier finding's function takes in the later run, with what it calls.
    // NAN if there is no earlier finding, or nothing to measure it by.
    double measured_seconds;
};

// The earlier run's findings in their order, and then the new ones.
typedef ARRAY(struct finding_change) finding_change_list;

finding_change_list finding_changes(const struct analysis *before, const struct analysis *after);

// "gone", "new" or "stays".
const char *finding_change_name(const struct finding_change *change);

// Of the whole run, without preemption and simulation as a finding's is. NAN if it is not known.
double measured_speedup(const struct analysis *before, const struct analysis *after);
