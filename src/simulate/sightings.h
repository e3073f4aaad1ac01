// Which data each access touches. Some of its addresses are looked up, and some of those of each
// kind of miss. One instruction may use a small array and a large one, so the kinds are kept apart.
#pragma once

#include <stdbool.h>

#include "simulate/carver.h"

enum sighting_kind {
    SIGHTING_USE,
    SIGHTING_TLB_MISS,
    SIGHTING_L1_MISS,
    SIGHTING_L2_MISS,
    SIGHTING_LAST_MISS,
    SIGHTING_WRITE_BACK,
    // Uses of the lines that the filter keeps, which tell what the three above are out of.
    SIGHTING_IN_SHORT_BURST,
    SIGHTING_IN_LONG_BURST,
    SIGHTING_KINDS
};

enum {
    MISSES_PER_SIGHTING = 13
};

// What lies at an address.
struct sighted_object {
    uint64_t name;   // the model only compares it
    uint32_t weight; // how many allocations it stands for; 0 if it cannot be told just now
};

// Of one access and one object.
struct sightings {
    uint64_t seen[SIGHTING_KINDS];
    uint64_t implied[SIGHTING_KINDS]; // in the allocations that the sighted ones stand for
};

// Each access has a list of entries. Number 0 ends a list.
struct sighting_pool {
    struct sighting_entry {
        uint64_t object;
        uint32_t next;
        struct sightings sightings;
    } * entries;
    uint32_t capacity;
    uint32_t count;
};

void sighting_pool_init(struct sighting_pool *pool, uint32_t capacity, struct carver *carver);
// The sighting is dropped if the pool is full.
void sighting_pool_add(struct sighting_pool *pool, uint32_t *list, struct sighted_object object,
                       enum sighting_kind kind);

// The first miss is always looked up.
static inline bool sighting_is_due(uint64_t misses)
{
    return misses % MISSES_PER_SIGHTING == 1;
}
