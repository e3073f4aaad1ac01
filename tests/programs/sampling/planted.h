// Work and waits of known length, for the tests of sampling.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Keeps a function, and the calls that it makes, on the stack.
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

#define CHECK(condition)                                                \
    do {                                                                \
        if (!(condition)) {                                             \
            fprintf(stderr, "line %d: not %s\n", __LINE__, #condition); \
            exit(1);                                                    \
        }                                                               \
    } while (0)

static inline double seconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// Uses that much CPU time, however busy the machine is. The CPU clock is read seldom, since reading
// it lets the scheduler preempt the thread between ticks, where no timer sees it.
__attribute__((unused)) FRAME static void burn(double seconds)
{
    double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
    for (double left = seconds; left > 0; left = end - seconds_on(CLOCK_THREAD_CPUTIME_ID)) {
        double until = seconds_on(CLOCK_MONOTONIC) + left;
        do {
            for (volatile int i = 0; i < 20000; i++)
                ;
        } while (seconds_on(CLOCK_MONOTONIC) < until);
    }
}

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

// Runs the scenario that the first argument names.
#define MAIN_WITH_SCENARIOS(...)                                            \
    FRAME int main(int argc, char **argv)                                   \
    {                                                                       \
        static const struct scenario all[] = {__VA_ARGS__};                 \
        for (size_t i = 0; argc > 1 && i < sizeof all / sizeof *all; i++) { \
            if (strcmp(argv[1], all[i].name) == 0) {                        \
                all[i].run();                                               \
                return 0;                                                   \
            }                                                               \
        }                                                                   \
        return 2;                                                           \
    }
