// Work of a known amount, which the compiler must keep.
#pragma once

#include <time.h>

static inline void add(long count)
{
    for (double sum = 0; count > 0; count--) {
#if defined(__x86_64__)
        __asm__ volatile("addsd %0, %0" : "+x"(sum));
#else
        __asm__ volatile("fadd %d0, %d0, %d0" : "+w"(sum));
#endif
    }
}

static inline long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline void burn(long ns)
{
    for (long end = now(CLOCK_THREAD_CPUTIME_ID) + ns; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        ;
}
