// Checks the memory controllers against STREAM's kernels, run on all cores.
#pragma once

#include "catalog/check.h"
#include "sources/memory/meter.h"

// Adds its checks, which are absent if the meter has a refusal. `background_rate` is the most bytes
// a second that the controllers count anyway. The texts are the arena's or the meter's.
MUST_USE struct error *traffic_check(struct memory_meter *meter, double background_rate,
                                     struct arena *arena, check_list *checks);
