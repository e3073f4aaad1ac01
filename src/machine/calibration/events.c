#include "machine/calibration/events.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "machine/calibration/statistics.h"
#include "machine/kernels.h"

enum {
    TRIALS = 5,
    FLOP_ROUNDS = 10000,
    BRANCH_WORDS = 64,
    FAULTS = 256,
    SYSTEM_CALLS = 64,
};

static double ns_since(uint64_t start_ns)
{
    return (double)MAX_OF(clock_monotonic_ns() - start_ns, 1);
}

static void measure_flops(const struct flop_kernel *kernel, struct calibration *calibration)
{
    int width = __builtin_ctz(MAX_OF(kernel->vector_bits, 64U) / 64);
    uint64_t start = clock_monotonic_ns();
    kernel->run(FLOP_ROUNDS);
    keep_most(&calibration->flops[strcmp(kernel->precision, "sp") == 0][width][kernel->fma],
              1e9 * FLOP_ROUNDS * kernel->flops / ns_since(start));
}

// Each branch tests a bit that is in a register already, so a wrong guess is found out at once.
static __attribute__((noinline)) double branch_ns(uint64_t *random, uint64_t mask)
{
    uint64_t start = clock_monotonic_ns();
    for (int word = 0; word < BRANCH_WORDS; word++) {
        *random ^= *random << 13;
        *random ^= *random >> 7;
        *random ^= *random << 17;
        uint64_t bits = *random & mask;
#pragma GCC unroll 64
        for (int bit = 0; bit < 64; bit++, bits >>= 1)
            if (bits & 1)
                __asm__ volatile("nop");
    }
    return ns_since(start) / (64 * BRANCH_WORDS);
}

// Half of all guesses at a random branch are wrong.
static double misprediction_ns(void)
{
    uint64_t random = clock_monotonic_ns() | 1;
    double unpredictable[TRIALS], predictable = 0;
    for (int i = 0; i < TRIALS; i++) {
        unpredictable[i] = branch_ns(&random, UINT64_MAX);
        keep_least(&predictable, branch_ns(&random, 0));
    }
    return 2 * (quantile(unpredictable, TRIALS, 0.25) - predictable);
}

static double page_fault_ns(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint64_t start = clock_monotonic_ns();
    char *pages =
        mmap(NULL, FAULTS * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return 0;
    madvise(pages, FAULTS * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < FAULTS; i++)
        ((volatile char *)pages)[i * page] = 1;
    munmap(pages, FAULTS * page);
    return ns_since(start) / FAULTS;
}

static double system_call_ns(void)
{
    uint64_t start = clock_monotonic_ns();
    for (int i = 0; i < SYSTEM_CALLS; i++)
        syscall(SYS_getppid);
    return ns_since(start) / SYSTEM_CALLS;
}

void events_measure(struct calibration *calibration)
{
    for (const struct kernel_set *const *set = kernel_sets(); *set; set++)
        for (size_t i = 0; i < TRIALS * (*set)->flop_kernel_count; i++)
            measure_flops(&(*set)->flop_kernels[i / TRIALS], calibration);
    keep_least(&calibration->misprediction_cycles,
               1e-9 * misprediction_ns() * calibration->clock_hz);
    for (int i = 0; i < TRIALS; i++) {
        keep_least(&calibration->page_fault_ns, page_fault_ns());
        keep_least(&calibration->system_call_ns, system_call_ns());
    }
}
