// Decodes the code around a sampled address.
//
// A sample lands near the instruction that took the time, not on it, and slow instructions get
// most. So it stands for the whole stretch of code around it that has no branch inside.
#pragma once

#include "top/watch/row.h"

// Copies up to `size` bytes of code, and returns how many there were.
typedef size_t code_reader(void *context, uint64_t position, void *to, size_t size);

// The mix of one sample. It has no samples if the code cannot be read.
struct code_mix stretch_mix(code_reader *read, void *context, uint64_t position);
