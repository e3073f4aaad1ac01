// Opens and closes calls of regions. All these need a recorder that is taken.
#pragma once

#include "runtime/regions/records.h"

// The call's time is left out of the exclusive time of `parent`, which may be NULL.
void call_begin(struct recorder *recorder, struct ledger_region *region,
                struct ledger_region_call *parent, const struct region_place *place);
// The region must be open.
void call_end(struct recorder *recorder, struct ledger_region *region,
              const struct region_place *place);

// A worker's part in the leader's call of the same region. The region must not be open.
void call_begin_stint(struct recorder *recorder, struct ledger_region *region,
                      struct ledger_region_call *call, const struct ledger_region *leaders);
void call_end_stint(struct recorder *recorder, struct ledger_region_call *call);

// Starts the region's totals afresh, and the calls that are open.
void calls_reset(struct recorder *recorder, struct ledger_region *region);

// The parts that the quick paths share with those above.

ALWAYS_INLINE void call_start(const struct ledger_region_thread *thread,
                              struct ledger_region_call *call, uint64_t now)
{
    call->began = now;
    call->off_cpu_at_begin = thread->off_cpu;
    call->calls_at_begin = thread->calls;
    call->children = 0;
}

// A reader finds the call from here on.
ALWAYS_INLINE void call_publish(struct ledger_region_thread *thread, struct ledger_region *region,
                                struct ledger_region_call *call)
{
    call->region = region;
    __atomic_signal_fence(__ATOMIC_RELEASE);
    region->innermost = thread->latest = call;
}

ALWAYS_INLINE void call_add_square(struct region_totals *totals, uint64_t duration)
{
    unsigned __int128 sum = (unsigned __int128)duration * duration + totals->squares[0];
    totals->squares[0] = (uint64_t)sum;
    totals->squares[1] += (uint64_t)(sum >> 64);
}

ALWAYS_INLINE void call_add_duration(struct region_totals *totals, uint64_t duration,
                                     uint64_t children)
{
    totals->calls++;
    totals->exclusive += duration - children;
    if (UNLIKELY(duration < totals->shortest))
        totals->shortest = duration;
    if (UNLIKELY(duration > totals->longest))
        totals->longest = duration;
    call_add_square(totals, duration);
}

ALWAYS_INLINE void call_add_outermost(const struct ledger_region_thread *thread,
                                      const struct ledger_region_call *call,
                                      struct region_totals *totals, uint64_t duration)
{
    totals->inclusive += duration;
    totals->inner_calls += thread->calls - call->calls_at_begin;
    totals->off_cpu += thread->off_cpu - call->off_cpu_at_begin;
}

ALWAYS_INLINE void call_leave_parent(struct ledger_region_call *parent, uint64_t now)
{
    if (parent && LIKELY(--parent->open_children == 0))
        parent->children += now - parent->children_since;
}
