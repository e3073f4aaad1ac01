// Allocations that are all freed together. `{0}` is empty.
#pragma once

#include "base/array.h"

struct arena {
    ARRAY(void *) allocations;
};

// Takes over the result of malloc, or of a function such as text_format, and returns it.
void *arena_keep(struct arena *arena, void *allocation);
void *arena_zeroed(struct arena *arena, size_t count, size_t size);
void arena_deinit(struct arena *arena);

#define arena_format(arena, ...) ((const char *)arena_keep(arena, text_format(__VA_ARGS__)))
