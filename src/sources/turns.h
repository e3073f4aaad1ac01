// Shares the PMU's counters out, so that a run's totals count for at least half of it.
#pragma once

#include "sources/plan.h"

// The totals' rivals are each thread's own counters, the events of `samplers`, whose measures are
// in the order in which they are wanted, and regions, which count each event once more. This sets
// how both plans' events are opened, and refuses the rivals that would leave the totals less than
// half. Returns whether the totals have their half, and no rival was refused.
bool turns_arrange(struct plan *totals, struct plan *samplers, bool has_regions);
