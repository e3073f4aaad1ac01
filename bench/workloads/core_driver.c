// Usage: core_driver time|run NAME...
// With `time`, it prints the fewest cycles that a call of each loop took. With `run`, it calls each
// for about the same time, and prints how often.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

// The arrays begin this many elements into a cache line.
#ifndef OFFSET
#define OFFSET 0
#endif

enum {
    LENGTH = 1024,
    SPACING = LENGTH + 136, // so that a load and a store are seldom a whole number of pages apart
    ROUNDS = 24,
    TRIALS = 5,
    TRIAL_NS = 15000,
    ADDS = 30000,
    MOST_LOOPS = 64,
    RUN_NS = 1000000000,
};

typedef void loop(int n, double *a, const double *b, const double *c, const int *at);

static _Alignas(4096) double arrays[3][SPACING];
static _Alignas(64) int permutation[LENGTH];

static double now_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static double calls_ns(loop *function, long calls)
{
    double start = now_ns(CLOCK_MONOTONIC);
    while (calls--)
        function(LENGTH, arrays[2] + OFFSET, arrays[0] + OFFSET, arrays[1] + OFFSET, permutation);
    return now_ns(CLOCK_MONOTONIC) - start;
}

static double cycle_ns(void)
{
    double start = now_ns(CLOCK_MONOTONIC);
    uint64_t sum = 0;
    for (int i = 0; i < ADDS / 100; i++)
        __asm__ volatile(".rept 100\nadd %1, %0\n.endr" : "+&r"(sum) : "r"(1L));
    return (now_ns(CLOCK_MONOTONIC) - start) / ADDS;
}

static double least(double a, double b)
{
    return a < b ? a : b;
}

static double cycles_of_a_call(loop *function)
{
    long calls = 1 + (long)(TRIAL_NS / least(calls_ns(function, 1), calls_ns(function, 1)));
    double ns = 1e30, cycle = 1e30;
    for (int trial = 0; trial < TRIALS; trial++) {
        ns = least(ns, calls_ns(function, calls) / (double)calls);
        cycle = least(cycle, cycle_ns());
    }
    return ns / cycle;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < LENGTH; i++) {
        arrays[0][OFFSET + i] = 1 + (i * 37 % LENGTH + 0.3) / LENGTH;
        arrays[1][OFFSET + i] = 1 + (i * 91 % LENGTH + 0.7) / LENGTH;
        permutation[i] = (i * 421 + 17) % LENGTH;
    }
    int count = argc - 2 < MOST_LOOPS ? argc - 2 : MOST_LOOPS;
    double figures[MOST_LOOPS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < count; i++) {
            loop *function = (loop *)dlsym(RTLD_DEFAULT, argv[i + 2]);
            if (strcmp(argv[1], "time") == 0) {
                figures[i] = least(round ? figures[i] : 1e30, cycles_of_a_call(function));
                continue;
            }
            double end = now_ns(CLOCK_THREAD_CPUTIME_ID) + (double)RUN_NS / ROUNDS / count;
            while (now_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
                calls_ns(function, 20);
                figures[i] += 20;
            }
        }
    }
    for (int i = 0; i < count; i++)
        printf("%s %.1f\n", argv[i + 2], figures[i]);
}
