// Packs a plan's events into groups that the PMU can count at one time.
#pragma once

#include "sources/plan.h"

// Events stay in their order, so those of one measure are together where they fit.
void plan_group(struct plan *plan);
