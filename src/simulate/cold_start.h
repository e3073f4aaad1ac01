// Guesses how many of a burst's first uses of lines were misses.
//
// A burst does not know what the last level held when it began. But a line that is first used when
// the burst has filled N segments of the reuse stack must lie deeper than those. The later accesses
// show how often a line that is not in one segment is in the next, so the chance of a miss is the
// product of the chances of being in none. (It is Kaplan and Meier's estimate of survival.)
#pragma once

#include "simulate/last_level.h"
#include "simulate/schedule.h"

enum {
    ODDS_UNIT = 1 << 12
};

// What one burst says of its first uses.
struct cold_start {
    struct reuse_odds odds;
    uint32_t beyond; // the chance of a miss for a line deeper than the burst has filled
    uint32_t lately; // how often its end met new lines, beside all of it; 0 if it has settled
    enum burst_quality quality;
};

// `all_fits` says that the process's whole memory is smaller than the cache.
struct cold_start cold_start_of(const struct last_level *level, struct burst burst, bool all_fits);

// In ODDS_UNIT. An access's `own` odds are used where it has enough of them; they may be NULL.
uint32_t cold_start_chance(const struct cold_start *start, const struct reuse_odds *own,
                           unsigned segment);
