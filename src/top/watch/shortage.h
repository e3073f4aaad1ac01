// What there may be too little of to watch every task.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum shortage {
    SHORT_OF_DESCRIPTORS = 1 << 0,
    SHORT_OF_LOCKED_MEMORY = 1 << 1,
};

// If not, errno says why.
bool descriptors_are_free(size_t count);
// Whether `count` more can be kept open, and enough still be left for /proc, outputs and scrapes.
bool descriptors_suffice(size_t count);
