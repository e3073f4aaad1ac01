// A helper in the program's process group that tells which signals the whole group got.
//
// The launcher must pass on what was sent to it alone, and must not pass on what the program has
// had already. The signal itself does not say which it is.
#pragma once

#include <stdbool.h>

#include "launch/helper.h"

// Call it with all signals blocked.
MUST_USE struct error *sentinel_start(struct helper *sentinel);
void sentinel_end(struct helper *sentinel);

// Whether the helper got `signal` too. Each delivery is confirmed once.
bool sentinel_confirms(const struct helper *sentinel, int signal);

// While the launcher is stopped it cannot see the program go on, so the helper wakes it then.
// A `program` of 0 ends the watch.
void sentinel_watch(const struct helper *sentinel, pid_t program);
