// A program may call MPI_Test and its kin millions of times, and reading the clock twice takes
// longer than such a call does. So while a site's calls are all quick, only a random one in about
// sixteen is timed, and it stands for those that were skipped before it. A call that is slow by
// chance would then count many times over. So the estimates never add up to more than the time that
// passed around the skipped calls; what is too much waits until there is room for it.
#pragma once

#include "base/clock.h"
#include "base/hash.h"
#include "base/macros.h"
#include "runtime/sites/sites.h"

enum {
    POLLS_TIMED_FIRST = 1024,
    POLLS_MOST_SKIPPED = 31,
    POLL_QUICK_NS = 2000,
};

// For a timed call, of which reading the clock took `clock_ticks`. Gives the ticks to add for the
// untimed ones.
static inline uint64_t polls_estimate(struct site_polls *polls, uint64_t began, uint64_t ended,
                                      uint64_t clock_ticks)
{
    if (!polls->skipped)
        return 0;
    int64_t passed = (int64_t)excess_ns(began, polls->last_ended);
    int64_t estimate = (int64_t)(polls->skipped * excess_ns(ended, began + clock_ticks));
    int64_t owed = estimate + MAX_OF(-polls->room, 0), room = passed + MAX_OF(polls->room, 0);
    polls->room += passed - estimate;
    return (uint64_t)MIN_OF(owed, room);
}

static inline void polls_plan_next(struct site_polls *polls, uint64_t began, uint64_t ended,
                                   uint64_t quick_ticks)
{
    bool is_quick = excess_ns(ended, began) < quick_ticks;
    polls->quick = is_quick ? MIN_OF(polls->quick + 1, (uint32_t)POLLS_TIMED_FIRST) : 0;
    polls->last_ended = ended;
    polls->skipped = polls->to_skip =
        polls->quick == POLLS_TIMED_FIRST ? hash_mix(began, ended) % (POLLS_MOST_SKIPPED + 1) : 0;
}
