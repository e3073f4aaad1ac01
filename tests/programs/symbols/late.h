// One of two workers computes, and the other has nothing to do but wait for it.
#pragma once

#include <time.h>

enum {
    TURNS = 2000000
};

static __attribute__((noinline)) void compute(void)
{
    volatile double level = 1;
    for (int i = 0; i < TURNS; i++)
        level = level / 1.0000001;
}

static double cpu_seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// Returns the FLOPs of compute(). CPU time, unlike wall time, means the same on a busy machine.
static long compute_for(double seconds)
{
    long flops = 0;
    double end = cpu_seconds(CLOCK_THREAD_CPUTIME_ID) + seconds;
    for (; cpu_seconds(CLOCK_THREAD_CPUTIME_ID) < end; flops += TURNS)
        compute();
    return flops;
}
