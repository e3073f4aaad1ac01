// The readings of regions. A program may have a million regions with twenty readings each, so each
// reading is packed as it is read.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "profile/rows.h"

// Readings of one region and thread that came in a row.
struct reading_group {
    profile_id region;
    profile_id thread;
    uint32_t first;
    uint32_t count;
};

// `{0}` is empty.
struct region_readings {
    ARRAY(struct reading_group) groups; // by region and thread, once they are sorted
    ARRAY(struct packed_reading) all;
    ARRAY(struct profile_reading) kinds; // all of a reading but its scope and figures
    struct map kind_by_hash;
};

void region_readings_deinit(struct region_readings *readings);
void region_readings_add(struct region_readings *readings, const struct profile_reading *reading);
void region_readings_sort(struct region_readings *readings);

// The sum of a quantity's readings in so many groups; false if they have none. A thread has several
// for one region after an exec, or if its signal handlers have regions.
bool region_readings_find(const struct region_readings *readings,
                          const struct reading_group *groups, size_t count, profile_id quantity,
                          struct profile_reading *sum);
