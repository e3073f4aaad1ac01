// The reports of IBM's hpmcount and libhpm. Every line is kept, with n/a for what is absent.
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"

// Unless `rank` is negative, it begins each line, as under IBM's launcher.
void render_hpmcount(const struct analysis *analysis, int rank, FILE *out);

struct libhpm_report {
    const struct analysis *analysis;
    profile_id process;
    const struct tool_events *events;
    int task;
    uint64_t wall_ns;      // since hpmInit
    bool always_exclusive; // and not only for a section with others inside it
};

void render_libhpm(const struct libhpm_report *report, FILE *out);
