#include "base/arena.h"

void *arena_keep(struct arena *arena, void *allocation)
{
    *array_push(&arena->allocations) = allocation;
    return allocation;
}

void *arena_zeroed(struct arena *arena, size_t count, size_t size)
{
    return arena_keep(arena, memory_zeroed(count, size));
}

void arena_deinit(struct arena *arena)
{
    array_for_each (allocation, &arena->allocations)
        free(*allocation);
    array_deinit(&arena->allocations);
}
