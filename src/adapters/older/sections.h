// libhpm's calls as regions, for the entry points of both languages.
#pragma once

#include "adapters/older/tool.h"

enum {
    SECTIONS_MOST_VALUES = 8 // the size of the array that hpmGetCounters is given
};

void sections_init(int task, struct given_text program, const struct region_place *place);
void sections_terminate(int task, const struct region_place *place);

void sections_start(int id, int parent, struct given_text label, const struct region_place *place);
void sections_stop(int id, const struct region_place *place);

// Writes as many values as there are events, but `most` at most, and returns how many.
size_t sections_read(size_t most, double *seconds, long long *values,
                     const struct region_place *place);
