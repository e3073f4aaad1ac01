#include "machine/calibration/cycle_clock.h"

#include "base/clock.h"
#include "base/macros.h"

enum {
    ADDS = 100, // in a round
    SHORT_ROUNDS = 20,
    LONG_ROUNDS = 220,
    TRIALS = 6,
};

// The addend is a register, since some cores fold the additions of constants into one.
#ifdef __x86_64__
#define ADD "add %1, %0"
#else
#define ADD "add %0, %0, %1"
#endif

static uint64_t chain_ns(unsigned rounds)
{
    uint64_t start = clock_monotonic_ns(), sum = 0;
    while (rounds--)
        __asm__ volatile(".rept %c2\n" ADD "\n.endr" : "+&r"(sum) : "r"(start), "i"(ADDS));
    return clock_monotonic_ns() - start;
}

// The difference between a long and a short chain leaves out the cost of reading the time. The
// chains grow if the timer is too coarse for them.
double cycle_clock_hz(void)
{
    for (unsigned scale = 1;; scale *= 16) {
        uint64_t short_ns = UINT64_MAX, long_ns = UINT64_MAX;
        for (int trial = 0; trial < TRIALS; trial++) {
            short_ns = MIN_OF(short_ns, chain_ns(scale * SHORT_ROUNDS));
            long_ns = MIN_OF(long_ns, chain_ns(scale * LONG_ROUNDS));
        }
        if (short_ns && long_ns > 2 * short_ns)
            return (double)scale * (LONG_ROUNDS - SHORT_ROUNDS) * ADDS /
                   seconds_from_ns(long_ns - short_ns);
        if (scale > 1)
            return 0;
    }
}
