#include "collect/placement/crowding.h"

#include "base/cleanup.h"

// Two hardware threads of a core do about the work of one and a half.
#define SIBLING_LOSS 0.5

struct load {
    // Of a CPU
    double running_ns;
    double waiting_ns;
    // Of the core whose first CPU this is
    double demand_ns;
    double occupied_ns;
    double lost_ns;
    double taken_ns; // by anyone, on its busiest CPU
};

static double beyond(double amount, double limit)
{
    return MAX_OF(amount - limit, 0);
}

// Waiting alone is no proof: another user's process may be the cause.
static void load_cores(const struct topology *topology, struct load *loads, double interval_ns)
{
    for (size_t i = 0; i < topology->cpus.count; i++) {
        const struct cpu *cpu = &topology->cpus.items[i];
        struct load *core = &loads[cpu->core];
        double demand_ns = loads[i].running_ns + loads[i].waiting_ns;
        core->demand_ns += demand_ns;
        core->occupied_ns += MIN_OF(loads[i].running_ns, interval_ns);
        core->lost_ns += MIN_OF(loads[i].waiting_ns, beyond(demand_ns, interval_ns));
        if (cpu->is_usable)
            core->taken_ns = MAX_OF(core->taken_ns, interval_ns - (double)cpu->idle_ns);
    }
}

void crowding_charge(const struct topology *topology, const cpu_use_list *uses,
                     uint64_t interval_ns)
{
    CLEANUP_FREE struct load *loads = memory_zeroed(topology->cpus.count + 1, sizeof *loads);
    array_for_each (use, uses) {
        // A wait is entered when it ends, so it may have begun before the interval.
        loads[use->cpu].running_ns += (double)use->running_ns;
        loads[use->cpu].waiting_ns +=
            MIN_OF((double)use->waiting_ns, beyond((double)interval_ns, (double)use->running_ns));
    }
    load_cores(topology, loads, (double)interval_ns);
    double lost_ns = 0, idle_ns = 0;
    for (size_t i = 0; i < topology->cpus.count; i++) {
        const struct cpu *cpu = &topology->cpus.items[i];
        struct load *core = &loads[i];
        core->lost_ns += SIBLING_LOSS * beyond(core->occupied_ns, (double)interval_ns);
        lost_ns += core->lost_ns;
        if (cpu->is_usable && (size_t)cpu->core == i)
            idle_ns += beyond((double)interval_ns, MAX_OF(core->taken_ns, core->occupied_ns));
    }
    array_for_each (use, uses) {
        const struct load *core = &loads[topology->cpus.items[use->cpu].core];
        if (core->lost_ns <= 0)
            continue;
        double demand_ns = (double)MIN_OF(use->running_ns + use->waiting_ns, interval_ns);
        *use->lost_ns +=
            (uint64_t)(core->lost_ns * demand_ns / core->demand_ns * MIN_OF(idle_ns / lost_ns, 1));
    }
}
