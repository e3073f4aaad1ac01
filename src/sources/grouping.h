// Packs a plan's events into groups that the PMU can count at one time.
#pragma once

#include "sources/plan.h"

// Events stay in their order, so those of one measure are together where they fit.
// Regions count each event a second time, and are served first.
void plan_group(struct plan *plan, bool has_regions);
