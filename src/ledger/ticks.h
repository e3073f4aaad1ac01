// The processor's tick counter, and how its readings map to CLOCK_MONOTONIC.
#pragma once

#include "base/raw_syscall.h"
#include "ledger/layout.h"

// One instant on both clocks.
struct tick_anchor {
    uint64_t ticks;
    uint64_t ns;
};

// At most one in a ledger, before any record that holds ticks. Where the counter is unusable, ticks
// are nanoseconds, and both halves of an anchor are equal.
struct ledger_clock {
    struct ledger_record record;
    uint32_t latest; // which of `later` is whole
    struct tick_anchor first;
    struct tick_anchor later[2];
};

static inline uint64_t tick_counter_read(void)
{
#if defined(__x86_64__)
    uint32_t low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high)::"memory");
    return (uint64_t)high << 32 | low;
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks)::"memory");
    return ticks;
#endif
}

// The best of a few tries, since any one may be interrupted.
static inline struct tick_anchor tick_anchor_take(void)
{
    struct tick_anchor best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
        uint64_t before = tick_counter_read();
        uint64_t ns = raw_clock_ns(CLOCK_MONOTONIC);
        uint64_t width = tick_counter_read() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct tick_anchor){before + width / 2, ns};
        }
    }
    return best;
}
