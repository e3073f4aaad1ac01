// Work that lasts for a given CPU time of its thread, however busy the machine is:
//
//   for (struct cpu_spell spell = cpu_spell_of_ms(300); cpu_spell_lasts(&spell);)
//       work();
//
// Reading the CPU clock lets a busy kernel take the CPU away between two ticks. A thread that does
// so often may never be there at a tick, and then gets no sample. So the spell reads that clock
// only when the wall clock, which needs no system call, says that the time could be up.
#pragma once

#include <stdbool.h>
#include <time.h>

#define SPELL_INLINE static inline __attribute__((always_inline))

struct cpu_spell {
    long end_cpu_ns;
    long earliest_end_ns;
};

SPELL_INLINE long clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

SPELL_INLINE struct cpu_spell cpu_spell_of_ms(long ms)
{
    struct cpu_spell spell = {clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000, 0};
    return spell;
}

SPELL_INLINE bool cpu_spell_lasts(struct cpu_spell *spell)
{
    long now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns < spell->earliest_end_ns)
        return true;
    long left_ns = spell->end_cpu_ns - clock_ns(CLOCK_THREAD_CPUTIME_ID);
    spell->earliest_end_ns = now_ns + left_ns;
    return left_ns > 0;
}
