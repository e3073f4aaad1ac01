// What bursts of simulation mean for a region: they give its simulated counts, and they slow the
// calls that they fall into.
//
// To follow a call, the translator replays its trace at both ends, which takes too long for a short
// region. Outside bursts, such a region pays only for noting and comparing one word.
#pragma once

#include "ledger/burst_progress.h"
#include "runtime/regions/records.h"

// Once the recorder has its `exact`.
void region_bursts_open(struct recorder *recorder);

// The thread's totals, up to this moment.
const struct observed_thread *region_bursts_read(const struct recorder *recorder);

void region_bursts_follow(struct recorder *recorder, struct ledger_region_call *call);
// Before the call's time begins.
ALWAYS_INLINE void region_bursts_begin(struct recorder *recorder, struct ledger_region_call *call,
                                       const struct ledger_region *region)
{
    const struct region_totals *totals = &region->totals;
    call->is_followed = false;
    if (UNLIKELY(totals->inclusive >= totals->calls * recorder->shortest_followed))
        region_bursts_follow(recorder, call);
    call->burst_ns_at_begin = recorder->bursts->totals.burst_ns;
}

ALWAYS_INLINE bool region_bursts_have_touched(const struct recorder *recorder,
                                              const struct ledger_region_call *call)
{
    return recorder->bursts->is_tracing |
           (recorder->bursts->totals.burst_ns != call->burst_ns_at_begin);
}

// Adds to the region what the bursts saw of such a call, and gives its ticks in them.
uint64_t region_bursts_add_observed(struct recorder *recorder,
                                    const struct ledger_region_call *call, uint64_t duration);
// Takes the place of call_add_duration for such a call.
void region_bursts_add_call(struct recorder *recorder, const struct ledger_region_call *call,
                            uint64_t duration);
