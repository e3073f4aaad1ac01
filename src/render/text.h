// Reports for people.
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"

enum text_view {
    TEXT_OVERVIEW = 1 << 0,
    TEXT_FLAT = 1 << 1,
    TEXT_TREE = 1 << 2,
    TEXT_THREAD_TREES = 1 << 3,
    TEXT_SOURCE = 1 << 4,
    TEXT_PROCESSES = 1 << 5,
    TEXT_COUNTS = 1 << 6,
    TEXT_SETTINGS = 1 << 7,
    TEXT_OPERATIONS = 1 << 12,
    TEXT_BALANCE = 1 << 13,
    TEXT_MATRIX = 1 << 14,
    TEXT_PLACEMENT = 1 << 18,
    TEXT_REGIONS = 1 << 8,
    TEXT_ROOFLINE = 1 << 20,
    TEXT_MEMORY = 1 << 21,
    TEXT_PHASES = 1 << 16,
    TEXT_LOOPS = 1 << 9,
    TEXT_DATA = 1 << 23,
};

struct text_options {
    unsigned views;
    size_t rows;  // of each table; SIZE_MAX shows everything
    size_t width; // 0: no line is cut
    bool percent;
    bool bold;
};

void render_text(const struct analysis *analysis, const struct text_options *options, FILE *out);

// At most 23 lines of 80 columns, so that it fits one screen above the prompt. Its last line tells
// how to see more of the profile at `path`, unless that is NULL.
void render_summary(const struct analysis *analysis, const char *path, bool bold, FILE *out);
