// The cheapest clock there is: the TSC or cntvct, or CLOCK_MONOTONIC where the kernel does not
// trust those. Store ticks in the ledger as they are; ledger/reader/clock.h converts them.
#pragma once

#include "ledger/ticks.h"
#include "runtime/export.h"

extern bool ticks_are_nanoseconds FOR_ADAPTERS(ticks_are_nanoseconds);

// Chooses and calibrates the clock, and records it in the ledger. Call it before the first
// ticks_now, and again in the child of a fork; further calls cost little. False if there is no
// ledger.
bool ticks_start(void) FOR_ADAPTERS(ticks_start);

// CLOCK_MONOTONIC, in a way that adds nothing to exact counts.
uint64_t ticks_monotonic_ns(void) FOR_ADAPTERS(ticks_monotonic_ns);

static inline uint64_t ticks_now(void)
{
    return __builtin_expect(ticks_are_nanoseconds, false) ? ticks_monotonic_ns()
                                                          : tick_counter_read();
}

// For durations. They use no floating point, whose flags are the program's.
uint64_t ticks_to_ns(uint64_t ticks) FOR_ADAPTERS(ticks_to_ns);
uint64_t ticks_from_ns(uint64_t ns) FOR_ADAPTERS(ticks_from_ns);

// Improves the calibration if the time since the last one allows it, and else does nothing.
void ticks_refine(uint64_t now) FOR_ADAPTERS(ticks_refine);
