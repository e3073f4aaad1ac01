// Some programs are not measured but handed to fathom itself: a launcher, before whose ranks it
// puts itself, and a nested `fathom run`. A new image asks before it makes its ledger.
#pragma once

#include "loader/handoff.h"

// In the job's folder: the path of fathom, then the programs' names, each ending in a zero byte.
// "NAME/WORD" stands for NAME with WORD as its first argument.
#define DIVERSION_FILE "diversions"
// fathom is started as: fathom --diverted HANDOFF ARGUMENT0 ARGUMENT...
#define DIVERSION_OPTION "--diverted"

// Returns only if the program is to be measured. `envp` no longer holds the handoff.
void diversion_take(const struct handoff *handoff, const char *const *argv, char *const *envp);
