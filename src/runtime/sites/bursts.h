// Finds the calls that bursts of simulation may have lengthened. It goes by the job's schedule,
// since a thread that sleeps through a burst still waits for those that the burst slows down.
#pragma once

#include "runtime/clock/ticks.h"
#include "runtime/sites/records.h"

// In ticks: the burst that was under way or next, when the thread last asked.
struct known_burst {
    uint64_t start;
    uint64_t end;
};

extern THREAD_LOCAL struct known_burst known_burst __attribute__((visibility("hidden")));

uint64_t site_ticks_in_bursts_slowly(uint64_t began, uint64_t ended);

// Of a call that has just ended.
static inline uint64_t site_ticks_in_bursts(uint64_t began, uint64_t ended)
{
    return __builtin_expect(ended > known_burst.start, false)
               ? site_ticks_in_bursts_slowly(began, ended)
               : 0;
}
