// The second phases of the long cases. A round of each takes about a millisecond, and a case asks
// for as many as take a fifth of its time. No change to one can gain as much as the case's own fix.
#pragma once

#include "case.h"

// Integers, each of which depends on the one before.
static inline unsigned checksum(int rounds)
{
    static unsigned char bytes[8192];
    unsigned long hash = 14695981039346656037UL;
    for (int pass = 0; pass < rounds * 100; pass++) {
        bytes[pass % sizeof bytes] = (unsigned char)hash;
        for (size_t i = 0; i < sizeof bytes; i++)
            hash = (hash ^ bytes[i]) * 1099511628211UL;
    }
    return (unsigned)(hash % 1000);
}

// Floating-point steps, each of which depends on the one before. It comes to rest near 0.5.
static inline double oscillate(int rounds)
{
    double x = 1, v = 0;
    for (long step = 0; step < rounds * 200000L; step++) {
        v = 0.999 * v + 0.01 * (0.125 - x * x * x);
        x += 0.01 * v;
    }
    return x;
}

// A stencil in L1.
static inline double diffuse(int rounds)
{
    static double u[1026], v[1026];
    for (int i = 0; i < 1026; i++)
        u[i] = v[i] = 1 + i % 5;
    for (int pass = 0; pass < rounds * 1000; pass++) {
        for (int i = 1; i <= 1024; i++)
            v[i] = 0.5 * u[i] + 0.25 * (u[i - 1] + u[i + 1]);
        for (int i = 1; i <= 1024; i++)
            u[i] = 0.5 * v[i] + 0.25 * (v[i - 1] + v[i + 1]);
    }
    return u[300];
}

// Short loops that end when the data says so.
static inline unsigned sort_batches(int rounds)
{
    unsigned keys[64], medians = 0;
    for (int batch = 0; batch < rounds * 800; batch++) {
        for (int i = 0; i < 64; i++) {
            unsigned key = scramble(batch * 64 + i, 24);
            int at = i;
            for (; at > 0 && keys[at - 1] > key; at--)
                keys[at] = keys[at - 1];
            keys[at] = key;
        }
        medians += keys[32];
    }
    return medians % 1000;
}
