// A trial takes a few microseconds, so most go uninterrupted on a busy machine too. Each is turned
// into cycles by a chain of additions right beside it, since wide vectors can slow the clock.
#include "machine/calibration/instructions.h"

#ifdef __x86_64__
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/memory.h"
#include "machine/calibration/statistics.h"
#include "machine/calibration/x86_kernels.h"

#define LEAST_CYCLES 0.01 // 0 would mean that it was not measured
#define SLOWED 1.15       // a kernel's median over its best
#define MOST_SLOWED 0.1   // of the kernels

enum {
    TRIAL_NS = 4000,
    REPEATS = 3,
    MOST_PASSES = 48,
    FIRST_ROUNDS = 16,
};

struct kernel_trials {
    uint64_t rounds; // 0: this CPU cannot run it
    double cycles[MOST_PASSES];
};

struct instruction_trials {
    _Alignas(SCRATCH_BYTES) char scratch[SCRATCH_BYTES];
    unsigned passes;
    struct kernel_trials *kernels;
};

static size_t kernel_count(void)
{
    return (size_t)(timing_kernels_end - timing_kernels);
}

static bool can_run(const struct timing_kernel *kernel)
{
    const bool has[] = {
        [NEEDS_NOTHING] = true,
        [NEEDS_SSE4] = __builtin_cpu_supports("popcnt") && __builtin_cpu_supports("sse4.1"),
        [NEEDS_AVX2] = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"),
        [NEEDS_AVX512] = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl"),
    };
    return has[kernel->needs];
}

static double least_ns(struct instruction_trials *trials, size_t kernel, uint64_t rounds)
{
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < REPEATS; i++) {
        uint64_t start = clock_monotonic_ns();
        timing_kernel_run(rounds, trials->scratch, timing_kernels[kernel].code);
        least = MIN_OF(least, clock_monotonic_ns() - start);
    }
    return (double)least;
}

// A shorter trial, subtracted, takes away the cost of starting and of reading the time.
static double ns_of_one(struct instruction_trials *trials, size_t kernel)
{
    uint64_t rounds = trials->kernels[kernel].rounds, few = 1 + rounds / 8;
    double ns = least_ns(trials, kernel, few + rounds);
    return (ns - least_ns(trials, kernel, few)) / (double)rounds / timing_kernels[kernel].count;
}

struct instruction_trials *instruction_trials_create(void)
{
    static struct instruction_trials trials;
    for (int i = 0; i < 16; i++) {
        ((double *)(trials.scratch + SCRATCH_DOUBLES))[i / 2] = 1.0000001234567891;
        ((float *)(trials.scratch + SCRATCH_SINGLES))[i] = 1.0000123F;
        ((int32_t *)(trials.scratch + SCRATCH_INDICES))[i] = i * 37 % 128;
    }
    trials.kernels = memory_zeroed(kernel_count(), sizeof *trials.kernels);
    for (size_t i = 0; i < kernel_count(); i++) {
        if (!can_run(&timing_kernels[i]))
            continue;
        trials.kernels[i].rounds = FIRST_ROUNDS;
        double round_ns = fmax(ns_of_one(&trials, i) * timing_kernels[i].count, 0.5);
        trials.kernels[i].rounds = (uint64_t)fmax(TRIAL_NS / round_ns, 4);
    }
    return &trials;
}

void instruction_trials_extend(struct instruction_trials *trials)
{
    if (trials->passes == MOST_PASSES)
        return;
    // The first kernel is the chain of additions.
    for (size_t i = 0; i < kernel_count(); i++) {
        if (!trials->kernels[i].rounds)
            continue;
        double ns = ns_of_one(trials, i);
        trials->kernels[i].cycles[trials->passes] = ns / ns_of_one(trials, 0);
    }
    trials->passes++;
}

// Latencies are whole cycles, but for noise, or where units of unequal speed take turns.
static double tidy_latency(double cycles)
{
    return fmax(fabs(cycles - round(cycles)) < 0.2 ? round(cycles) : cycles, LEAST_CYCLES);
}

static void work_out_window(struct calibration *c)
{
    double integer = c->timings[TIMED_INTEGER_MULTIPLY][TIMED_SCALAR].latency;
    double vector = c->timings[TIMED_MULTIPLY][TIMED_SCALAR].latency;
    double divisions = WINDOW_DIVISIONS * c->timings[TIMED_DIVIDE_DOUBLE][TIMED_SCALAR].latency;
    c->issue_width = tidy_latency(1 / c->issue_width);
    c->integer_queue = fmax(round(QUEUE_CHAIN - c->integer_queue / integer), 2 * c->issue_width);
    c->vector_queue = fmax(round(QUEUE_CHAIN - c->vector_queue / vector), 2 * c->issue_width);
    c->window = round(WINDOW_FILLERS - (c->window - divisions) * c->issue_width);
    c->window = fmax(c->window, fmax(c->integer_queue, c->vector_queue));
}

bool instruction_trials_conclude(struct instruction_trials *trials, struct calibration *calibration)
{
    struct calibration found = {0};
    unsigned slowed = 0, tried = 0;
    for (size_t i = 0; i < kernel_count(); i++) {
        const struct timing_kernel *kernel = &timing_kernels[i];
        if (!trials->kernels[i].rounds)
            continue;
        // The very least may come from a disturbed chain of additions.
        double cycles = quantile(trials->kernels[i].cycles, trials->passes, 0.2);
        slowed += quantile(trials->kernels[i].cycles, trials->passes, 0.5) > SLOWED * cycles;
        tried++;
        if (*kernel->less)
            cycles -= *calibration_find(&found, kernel->less);
        cycles =
            strstr(kernel->figure, ".latency") ? tidy_latency(cycles) : fmax(cycles, LEAST_CYCLES);
        // Several kernels may try different mixes for one figure.
        double *figure = calibration_find(&found, kernel->figure);
        *figure = *figure > 0 ? fmin(*figure, cycles) : cycles;
    }
    work_out_window(&found);
    memcpy(calibration->timings, found.timings, sizeof found.timings);
    calibration->issue_width = found.issue_width;
    calibration->window = found.window;
    calibration->integer_queue = found.integer_queue;
    calibration->vector_queue = found.vector_queue;
    return slowed <= MOST_SLOWED * tried;
}

#else

struct instruction_trials *instruction_trials_create(void)
{
    return NULL;
}

void instruction_trials_extend(struct instruction_trials *trials)
{
    (void)trials;
}

bool instruction_trials_conclude(struct instruction_trials *trials, struct calibration *calibration)
{
    (void)trials;
    (void)calibration;
    return true;
}

#endif
