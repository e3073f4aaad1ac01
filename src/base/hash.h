// Hashes of a few words. It needs no libc, so code inside the measured process can use it too.
#pragma once

#include <stdint.h>

// The hash so far, with one more word in it.
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}
