#include "top/watch/task_times.h"

#include "base/clock.h"

enum {
    // A task that has run for less is not read; its time shows in a later interval.
    NEGLIGIBLE_NS = 1000000,
};

// CPU time is kept to the nanosecond, but only whole ticks tell user time from system time.
struct task_times task_times_between(const struct task_clock *then, const struct task_clock *now,
                                     uint64_t elapsed_ns, uint64_t most_cpu_ns)
{
    uint64_t user = excess_ns(now->user_ticks, then->user_ticks);
    uint64_t system = excess_ns(now->system_ticks, then->system_ticks);
    if (!user && !system)
        user = now->user_ticks, system = now->system_ticks;
    double cpu = seconds_from_ns(MIN_OF(excess_ns(now->cpu_ns, then->cpu_ns), most_cpu_ns));
    double system_share = system ? (double)system / (double)(user + system) : 0;
    return (struct task_times){
        .user_seconds = cpu * (1 - system_share),
        .system_seconds = cpu * system_share,
        .runnable_seconds =
            seconds_from_ns(MIN_OF(excess_ns(now->runnable_ns, then->runnable_ns), elapsed_ns)),
        .elapsed_seconds = seconds_from_ns(elapsed_ns),
    };
}

void task_clock_take_ticks(struct task_clock *clock, const struct task_status *status, bool has_cpu)
{
    clock->user_ticks = status->user_ticks;
    clock->system_ticks = status->system_ticks;
    if (!has_cpu)
        clock->cpu_ns = proc_ticks_ns(status->user_ticks + status->system_ticks);
}

bool task_clock_hardly_grew(uint64_t then_ns, uint64_t now_ns)
{
    return now_ns - then_ns < NEGLIGIBLE_NS;
}
