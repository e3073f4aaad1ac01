#include "collect/checkpoint_schedule.h"

#include "base/clock.h"
#include "base/memory.h"

static const uint64_t first_ns = 3200000000;
static const uint64_t longest_gap_ns = 300000000000;

enum {
    // Of the run's age at the last checkpoint: when the next is due, and when it must be finished.
    GAP_PERCENT = 70,
    DEADLINE_PERCENT = 190,
};

struct checkpoint_schedule checkpoint_schedule_create(uint64_t interval_ns)
{
    return (struct checkpoint_schedule){.interval_ns = interval_ns,
                                        .due_ns = interval_ns ?: first_ns};
}

uint64_t checkpoint_schedule_next(const struct checkpoint_schedule *schedule, uint64_t cost_ns)
{
    if (schedule->interval_ns || !schedule->last_ns)
        return schedule->due_ns;
    uint64_t latest_ns = excess_ns(schedule->last_ns / 100 * DEADLINE_PERCENT, cost_ns);
    return MIN_OF(schedule->due_ns, MIN_OF(latest_ns, schedule->last_ns + longest_gap_ns));
}

void checkpoint_schedule_advance(struct checkpoint_schedule *schedule, uint64_t now_ns)
{
    schedule->last_ns = now_ns;
    if (schedule->interval_ns) {
        schedule->due_ns = now_ns + schedule->interval_ns;
        return;
    }
    do
        schedule->due_ns += MIN_OF(schedule->due_ns / 100 * GAP_PERCENT, longest_gap_ns);
    while (schedule->due_ns <= now_ns);
}
