// Whatever fails on fathom's side in a rank, the rank runs: the user has started the job by then,
// and its other ranks would wait for this one.
#pragma once

#include "base/error.h"
#include "launch/parallel/ticket.h"

// In a rank, this names the `cause` and replaces the process with `command`. Elsewhere it returns.
// The signals must be as the process inherited them.
void unmeasured_run_if_rank(const struct ticket *ticket, char *const *command,
                            const struct error *cause);
