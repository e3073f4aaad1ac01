// Works until the thread has had that much CPU time, and does at least one round of 100,000 FLOPs.
#include <time.h>

__attribute__((noinline)) void burn(long milliseconds)
{
    volatile double sum = 0;
    struct timespec now;
    do {
        for (int i = 0; i < 100000; i++)
            sum += 1; // @burn
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while (now.tv_sec * 1000 + now.tv_nsec / 1000000 < milliseconds);
}
