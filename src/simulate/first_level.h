// The first-level cache. Nearly every access hits it, so a hit must be cheap: lines stay where they
// are and carry the time of their last use, and a table of hints leads straight to them. It also
// keeps which bytes of each line were used, and tells conflicts from other misses.
#pragma once

#include "simulate/carver.h"
#include "simulate/setup.h"

enum {
    FIRST_LEVEL_HINTS = 1 << 12
};

struct first_level_line {
    uint64_t line; // plus 1, so that zeros are empty
    uint64_t last_use;
    uint64_t used;    // a bit for each byte
    uint32_t fetcher; // the caller's name for the access that brought it in, or 0
    bool is_dirty;
};

struct first_level {
    struct first_level_line *lines;
    struct cache_shape shape;
    uint64_t now;
    uint32_t fills;
    uint16_t hints[FIRST_LEVEL_HINTS]; // where each line was last found, by its low bits
    // When recent lines were brought in, by a hash.
    struct first_level_fill {
        uint32_t line;
        uint32_t number;
    } recent_fills[FIRST_LEVEL_HINTS];
};

void first_level_init(struct first_level *cache, struct cache_shape shape, struct carver *carver);

// The line if its hint is right. Otherwise it is NULL, and the caller must search.
static inline struct first_level_line *first_level_guess(const struct first_level *cache,
                                                         uint64_t line)
{
    struct first_level_line *guess = &cache->lines[cache->hints[line % FIRST_LEVEL_HINTS]];
    return guess->line == line + 1 ? guess : NULL;
}

// The line if it is there, and otherwise the one that it would replace.
struct first_level_line *first_level_search(struct first_level *cache, uint64_t line);

// Puts `line` in the place of `victim`. True if the miss was a conflict: a cache of this size that
// could put any line anywhere would still have held it.
bool first_level_fill(struct first_level *cache, struct first_level_line *victim, uint64_t line,
                      uint32_t fetcher);

void first_level_invalidate(struct first_level *cache, uint64_t line);
void first_level_forget_fetchers(struct first_level *cache);
