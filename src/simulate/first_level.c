#include "simulate/first_level.h"

void first_level_init(struct first_level *cache, struct cache_shape shape, struct carver *carver)
{
    cache->lines = carve(carver, cache_shape_lines(shape), sizeof *cache->lines);
    cache->shape = shape;
}

struct first_level_line *first_level_search(struct first_level *cache, uint64_t line)
{
    uint32_t sets = cache->shape.sets;
    uint64_t set = sets & (sets - 1) ? line % sets : line & (sets - 1);
    struct first_level_line *way = cache->lines + set * cache->shape.ways;
    struct first_level_line *end = way + cache->shape.ways;
    // The time and the way are one number, so that finding the oldest needs no branch.
    uint64_t oldest = UINT64_MAX;
    for (uint64_t number = 0; way < end; way++, number++) {
        if (way->line == line + 1)
            break;
        oldest = MIN_OF(oldest, way->last_use * MOST_WAYS + number);
    }
    if (way == end)
        way = end - cache->shape.ways + oldest % MOST_WAYS;
    cache->hints[line % FIRST_LEVEL_HINTS] = (uint16_t)(way - cache->lines);
    return way;
}

bool first_level_fill(struct first_level *cache, struct first_level_line *victim, uint64_t line,
                      uint32_t fetcher)
{
    uint64_t hash = line * UINT64_C(0x9e3779b97f4a7c15) >> (64 - __builtin_ctz(FIRST_LEVEL_HINTS));
    struct first_level_fill *fill = &cache->recent_fills[hash];
    cache->fills++;
    bool is_conflict = fill->line == (uint32_t)line &&
                       cache->fills - fill->number < cache_shape_lines(cache->shape);
    *fill = (struct first_level_fill){(uint32_t)line, cache->fills};
    *victim = (struct first_level_line){.line = line + 1, .fetcher = fetcher};
    return is_conflict;
}

void first_level_invalidate(struct first_level *cache, uint64_t line)
{
    struct first_level_line *found = first_level_search(cache, line);
    if (found->line == line + 1)
        *found = (struct first_level_line){0};
}

void first_level_forget_fetchers(struct first_level *cache)
{
    for (uint64_t i = 0; i < cache_shape_lines(cache->shape); i++)
        cache->lines[i].fetcher = 0;
}
