#include "simulate/cold_start.h"

enum {
    ENOUGH_ACCESSES = 24,
    LEAST_LATE_PART = 8, // of a burst's accesses; it may have been spent blocked or preempted
    SETTLED_BELOW = 10,  // new lines come at less than one part in so many of their mean rate
};

// How often the end of the burst met new lines, as a share of how often all of it did.
static uint64_t late_rate(const struct last_level *level)
{
    if (!level->unknown)
        return 0;
    if (level->late_accesses <= level->accesses / LEAST_LATE_PART)
        return ODDS_UNIT;
    uint64_t share = (uint64_t)ODDS_UNIT * level->late_unknown / level->unknown;
    return MIN_OF(share * level->accesses / level->late_accesses, (uint64_t)ODDS_UNIT);
}

struct cold_start cold_start_of(const struct last_level *level, struct burst burst, bool all_fits)
{
    uint64_t lately = late_rate(level);
    bool has_settled = lately < ODDS_UNIT / SETTLED_BELOW;
    struct cold_start start = {.odds = level->odds,
                               .beyond = ODDS_UNIT,
                               .lately = has_settled ? 0 : (uint32_t)lately,
                               .quality = BURST_WARM};
    if (reuse_stack_is_filled(&level->stack) || level->stack.conflicts > level->unknown)
        return start;
    // A program that has stopped meeting new lines fits the cache. One that goes on meeting them
    // fits only as far as earlier bursts have met the same ones.
    start.beyond = all_fits || has_settled
                       ? 0
                       : (uint32_t)(lately * (level->unknown - level->stale) / level->unknown);
    bool is_sure = (all_fits && burst.kind == BURST_FILTERED) || (has_settled && burst.is_long);
    start.quality = is_sure ? BURST_WARM : BURST_COLD;
    return start;
}

uint32_t cold_start_chance(const struct cold_start *start, const struct reuse_odds *own,
                           unsigned segment)
{
    uint64_t chance = ODDS_UNIT;
    for (unsigned deeper = segment; deeper < REUSE_SEGMENTS; deeper++) {
        const struct reuse_odds *odds =
            own && own->reached[deeper] >= ENOUGH_ACCESSES ? own : &start->odds;
        uint64_t reached = odds->reached[deeper], found = odds->found[deeper];
        if (!reached)
            return (uint32_t)(chance * start->beyond / ODDS_UNIT);
        // On average, half of the first segment was filled already.
        chance = chance * 2 * (reached - found) / (2 * reached - (deeper == segment ? found : 0));
    }
    return (uint32_t)chance;
}
