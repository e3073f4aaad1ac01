// A thread has several rows for one region after an exec, or if its signal handlers have regions.
// Private to this folder.
#pragma once

#include "profile/reader.h"

// Makes those rows one, and moves the readings of regions to `region_readings`.
void profile_sum_regions(struct profile *profile);
