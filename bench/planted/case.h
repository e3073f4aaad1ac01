// What the C and C++ cases share. docs/benchmarks.md says how a case is written.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The compiler assumes nothing about a weak function: it neither inlines it, nor makes a copy for
// constant arguments, nor drops a call that repeats. So it is built as in a file of its own.
#define KERNEL __attribute__((weak))

// Shuffles the numbers below 2 to the power of `bits`: each of them comes out once.
static inline unsigned scramble(unsigned number, int bits)
{
    unsigned mask = (1U << bits) - 1;
    for (int round = 0; round < 3; round++) {
        number = number * 2654435761U & mask;
        number ^= number >> bits / 2;
    }
    return number;
}

// Looks random, and is from 0 up to 1.
static inline double noise(unsigned number)
{
    return scramble(number + 1, 30) / (double)(1 << 30);
}
