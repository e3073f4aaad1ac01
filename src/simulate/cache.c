#include "simulate/cache.h"

#include <string.h>

// An entry is the low 30 bits of a line's tag, and these two.
enum {
    DIRTY = 1,
    VALID = 2,
    TAG_SHIFT = 2,
};

void cache_init(struct cache *cache, struct cache_shape shape, struct carver *carver)
{
    bool is_power_of_two = !(shape.sets & (shape.sets - 1));
    cache->entries = carve(carver, cache_shape_lines(shape), sizeof *cache->entries);
    cache->shape = shape;
    cache->set_bits = is_power_of_two ? __builtin_ctz(shape.sets) : -1;
}

void cache_clear(struct cache *cache)
{
    memset(cache->entries, 0, cache_shape_lines(cache->shape) * sizeof *cache->entries);
}

void cache_clean(struct cache *cache)
{
    for (uint64_t i = 0; i < cache_shape_lines(cache->shape); i++)
        cache->entries[i] &= ~(uint32_t)DIRTY;
}

static inline uint32_t *find_set(const struct cache *cache, uint64_t line, uint32_t *entry)
{
    uint64_t tag = cache->set_bits >= 0 ? line >> cache->set_bits : line / cache->shape.sets;
    *entry = (uint32_t)tag << TAG_SHIFT | VALID;
    return cache->entries + (line - tag * cache->shape.sets) * cache->shape.ways;
}

void cache_prepare(const struct cache *cache, uint64_t line)
{
    uint32_t entry;
    __builtin_prefetch(find_set(cache, line, &entry));
}

// One pass both searches the set and moves the entries that it passes back by one.
unsigned cache_access(struct cache *cache, uint64_t line, bool writes)
{
    uint32_t wanted;
    uint32_t *set = find_set(cache, line, &wanted), *end = set + cache->shape.ways;
    uint32_t moved = wanted | writes;
#pragma GCC unroll 4
    for (uint32_t *way = set; way < end; way++) {
        uint32_t entry = *way;
        *way = moved;
        moved = entry;
        if ((entry & ~(uint32_t)DIRTY) == wanted) {
            set[0] |= entry;
            return CACHE_HIT | (writes && !(entry & DIRTY) ? CACHE_DIRTIED : 0);
        }
    }
    return (moved ? 0 : CACHE_HAD_ROOM) | (writes ? CACHE_DIRTIED : 0);
}

void cache_invalidate(struct cache *cache, uint64_t line)
{
    uint32_t wanted;
    uint32_t *way = find_set(cache, line, &wanted), *end = way + cache->shape.ways;
    while (way < end && (*way & ~(uint32_t)DIRTY) != wanted)
        way++;
    for (; way < end; way++)
        *way = way + 1 < end ? way[1] : 0;
}
