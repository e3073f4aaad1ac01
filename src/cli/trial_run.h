// Trials for `fathom doctor`, which answers by doing what a user would.
#pragma once

#include "base/arena.h"
#include "catalog/reading.h"

// Runs an empty shell script under `fathom run --counters=COUNTERS`, and gives the run's reading of
// `quantity`, or why there is none. The texts are the arena's.
struct reading trial_run(const char *counters, const char *quantity, struct arena *arena);

// Whether a child of this process may read the state of another, as the collector does.
bool trial_can_inspect_sibling(void);
