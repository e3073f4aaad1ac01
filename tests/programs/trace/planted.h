// Plants delays, and prints when each side really came and left, by a clock that all hosts here
// share.
#pragma once

#include <stdio.h>
#include <time.h>

#ifndef DELAY_MS
#define DELAY_MS 150
#endif

static inline void nap(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)(time.tv_sec % 1000000) + 1e-9 * (double)time.tv_nsec;
}

static inline void tell(const char *name, int is_late, int line, double came, double left)
{
    dprintf(1, "%s %d %d %.6f %.6f\n", name, is_late, line, came, left);
}

// The late one sleeps first. Nothing is printed before the call, since that could take time.
#define ARRIVE(name, is_late, ...)                    \
    do {                                              \
        if (is_late)                                  \
            nap(DELAY_MS);                            \
        double came = now();                          \
        __VA_ARGS__;                                  \
        tell(name, (is_late), __LINE__, came, now()); \
    } while (0)
