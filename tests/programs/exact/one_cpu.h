#pragma once

#include <sched.h>

// A tracer and its tracee take turns; on one CPU, neither has to be woken by an interrupt.
static inline void keep_to_one_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}
