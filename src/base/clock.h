// The clock of every time in a ledger or profile.
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t clock_monotonic_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline double seconds_from_ns(uint64_t ns)
{
    return (double)ns * 1e-9;
}

static inline uint64_t excess_ns(uint64_t time, uint64_t over)
{
    return time > over ? time - over : 0;
}
