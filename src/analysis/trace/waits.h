// Adds up a trace's waits, and makes findings of the costly ones.
#pragma once

#include "analysis/trace/replay.h"

struct analysis;

struct waits {
    struct match_totals totals;
    uint64_t ns[TRACE_WAIT_KIND_COUNT]; // over all threads
};

// Fills in the analysis's `trace` and `waits`, after its findings on load imbalance. A trace that
// cannot be read leaves a note, and the profile stays readable.
void waits_find(struct analysis *analysis);
