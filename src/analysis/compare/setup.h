// What differed in the set-up of two runs.
#pragma once

#include "analysis/analysis.h"

struct setup_change {
    const char *section;
    const char *name;
    const char *values[2]; // before and after; NULL where a run lacks it
    const char *briefs[2]; // the same, but of compiler flags only those that the other lacks
};

typedef ARRAY(struct setup_change) setup_change_list;

// The caller deinits the list. Its texts belong to the arena and the analyses.
setup_change_list setup_changes(const struct analysis *before, const struct analysis *after,
                                struct arena *arena);
