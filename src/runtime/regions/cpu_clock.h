// A thread's CPU time, kept as the ticks that it has spent off the CPU. A region's CPU time is its
// wall time less these, and so cannot exceed it.
//
// The kernel's clock for it takes a system call. That is needed only after a context switch, which
// shows in the page of any perf event. Without perf events, the clock is read now and then.
#pragma once

#include "runtime/regions/label.h"
#include "runtime/regions/perf_page.h"

struct cpu_clock {
    const volatile uint32_t *switches;
    uint32_t switches_seen;
    uint64_t due; // the tick at which to ask the kernel even so
    uint64_t period;
    uint64_t asked_at;
    uint64_t asked_cpu_ns;
    uint64_t surplus; // CPU time beyond the ticks that have passed, from the clocks' jitter
    perf_page *page;
};

void cpu_clock_init(struct cpu_clock *clock, struct ledger_region_thread *thread);
void cpu_clock_deinit(struct cpu_clock *clock);

// Whether it is right for a call of any length.
bool cpu_clock_is_precise(const struct cpu_clock *clock);
// At a system call for each reading, if need be.
void cpu_clock_make_precise(struct cpu_clock *clock);

// Call it after reading the ticks.
ALWAYS_INLINE bool cpu_clock_is_behind(const struct cpu_clock *clock, uint64_t now)
{
    return *clock->switches != clock->switches_seen || now >= clock->due;
}

// Brings the thread's `off_cpu` up to the tick that it returns.
uint64_t cpu_clock_catch_up(struct cpu_clock *clock, struct ledger_region_thread *thread);
