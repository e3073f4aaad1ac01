// A task's times in an interval, from two readings of its clock.
#pragma once

#include "top/watch/procfs.h"

// Of the last interval.
struct task_times {
    double user_seconds;
    double system_seconds;
    double runnable_seconds;
    double elapsed_seconds; // 0 if the task was not known at its start
};

struct task_times task_times_between(const struct task_clock *then, const struct task_clock *now,
                                     uint64_t elapsed_ns, uint64_t most_cpu_ns);
// Unless the clock `has_cpu`, the ticks give its CPU time too.
void task_clock_take_ticks(struct task_clock *clock, const struct task_status *status,
                           bool has_cpu);
bool task_clock_hardly_grew(uint64_t then_ns, uint64_t now_ns);
