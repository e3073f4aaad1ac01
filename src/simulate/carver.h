// The models never allocate. Each cuts its tables from one piece of zeroed memory.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

// With no `memory`, it only adds up the `size` that is needed.
struct carver {
    uint8_t *memory;
    size_t size;
};

static inline void *carve(struct carver *carver, size_t count, size_t item_size)
{
    enum {
        ALIGNMENT = 64
    };
    size_t start = carver->size;
    carver->size += ALIGN_UP(count * item_size, ALIGNMENT);
    return carver->memory ? carver->memory + start : NULL;
}
