// The collector of a node's ranks, where no `fathom run` around the launcher has one.
#pragma once

#include "launch/collector.h"
#include "launch/parallel/position.h"

// Starts it, to serve whoever connects to `listener`. Of the task, it needs no folder, output or
// program. The caller's own `connection` is closed in it. Call it with all signals blocked.
MUST_USE struct error *node_start(const struct collector_task *task,
                                  const struct position *position, int listener, int connection);

// The first byte of the collector's last words to a local rank. The rest is a text.
enum farewell {
    FAREWELL_PLAIN,   // there is nothing for this local rank to do
    FAREWELL_PROFILE, // its path: this local rank is the job's last
    FAREWELL_FAILURE,
};
