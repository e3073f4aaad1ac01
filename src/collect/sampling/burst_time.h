// Gives sampled code back the time of the work that it did during bursts of simulation.
//
// No sample is taken in a burst, where code that stays in cache is slowed far more than code that
// waits for memory. If a share S of an instruction's executions were in bursts, its samples stand
// for the other 1 - S, and are scaled up by that. What is left of the bursts' time is fathom's own.
#pragma once

#include "collect/sampling/sampler.h"

// That share, for the instruction at `offset`.
typedef double burst_share_function(void *context, struct module *module, uint64_t offset);

// Call it when all samples have been taken in. A second call changes nothing.
void burst_time_restore(struct sampler *sampler, burst_share_function *share_of, void *context);
