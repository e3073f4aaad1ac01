// A set-associative cache that replaces the least recently used line. It serves for the second and
// last levels, and for the TLB, whose lines are pages.
#pragma once

#include "simulate/carver.h"
#include "simulate/setup.h"

struct cache {
    uint32_t *entries; // each set has its most recent first; 0 is empty
    struct cache_shape shape;
    int set_bits; // or -1 if the sets are no power of two
};

enum cache_outcome {
    CACHE_HIT = 1 << 0,
    CACHE_HAD_ROOM = 1 << 1, // a miss that replaced nothing, so a warm cache might have hit
    CACHE_DIRTIED = 1 << 2,  // the line was clean or absent, and is now written
};

void cache_init(struct cache *cache, struct cache_shape shape, struct carver *carver);
void cache_clear(struct cache *cache);
// Keeps every line, but none is dirty any more.
void cache_clean(struct cache *cache);

// Gives bits of enum cache_outcome. A line that misses is brought in, whether it is read or
// written.
unsigned cache_access(struct cache *cache, uint64_t line, bool writes);
// Fetches the model's own copy of the line's set, which for a large cache is itself far away.
void cache_prepare(const struct cache *cache, uint64_t line);
void cache_invalidate(struct cache *cache, uint64_t line);
