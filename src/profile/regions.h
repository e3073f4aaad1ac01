// A thread has several rows for one region after an exec, or if its signal handlers have regions.
// Private to this folder.
#pragma once

#include "profile/reader.h"

// Joins such rows of `region_times` into one.
void profile_sum_regions(struct profile *profile);
