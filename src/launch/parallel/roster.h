// The collector's side of the ranks that join it: it enters them in the job's local ranks, and
// learns how they end.
#pragma once

#include "collect/collection.h"
#include "launch/collector.h"

struct roster;

// It takes over `listener`, which may be -1. `expected` is the number of ranks on this node, or 0.
struct roster *roster_create(struct collection *collection, const struct collector_task *task,
                             int listener, int expected);

// Readable when roster_serve has work.
int roster_descriptor(const struct roster *roster);
void roster_serve(struct roster *roster);
// Whether all that have joined have ended, and no more are to be waited for.
bool roster_is_over(const struct roster *roster);

// Admits no more, and gives those that a dying launcher takes with it a moment to end. In a job
// with no program, it sets the outcome and returns the socket on which the last local rank waits,
// or -1.
int roster_close(struct roster *roster);
