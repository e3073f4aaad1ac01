// Trials for `fathom doctor` and the self-check, which answer by doing what a user would.
#pragma once

#include "base/arena.h"
#include "catalog/reading.h"

// Runs an empty shell script under `fathom run --counters=COUNTERS`, and gives the run's reading of
// `quantity`, or why there is none. The texts are the arena's.
struct reading trial_run(const char *counters, const char *quantity, struct arena *arena);
// The same for any program, with a reading for each of the quantities. Both lists end with NULL.
// The command may begin with more options of `fathom run`.
void trial_run_program(const char *counters, const char *const *command,
                       const char *const *quantities, struct arena *arena,
                       struct reading *readings);

// Whether a child of this process may read the state of another, as the collector does.
bool trial_can_inspect_sibling(void);
