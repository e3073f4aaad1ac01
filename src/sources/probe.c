#include "sources/probe.h"

#include "base/cleanup.h"
#include "sources/scaling.h"

static void do_some_work(void)
{
    volatile double sum = 1;
    for (int i = 0; i < 1000; i++)
        sum = sum * 0.5 + 1;
}

struct reading reading_unless_stuck(struct reading reading)
{
    if (reading.reason || reading.value > 0)
        return reading;
    return reading_absent("this PMU accepts its event but does not count it",
                          "use bare metal, or a virtual machine that exposes all events");
}

// Each event is tried alone, so that none waits for a counter.
static struct refusal try_event(const struct plan *plan, size_t index, struct counter *counter)
{
    struct planned_event event = plan->events.items[index];
    event.clock = NO_EVENT;
    struct plan alone = {.events = {.items = &event, .count = 1}};
    CLEANUP(bank_deinit) struct bank bank;
    bank_init(&bank, &alone, 0, BANK_THREAD);
    do_some_work();
    bank_close(&bank);
    *counter = bank.counters.items[0];
    return counter->refusal;
}

static struct reading try_measure(struct plan *plan, const struct measure *measure)
{
    CLEANUP_FREE struct counter *counters = memory_zeroed(plan->events.count, sizeof *counters);
    for (size_t i = 0; i < plan->events.count; i++) {
        struct refusal refusal = try_event(plan, i, &counters[i]);
        if (refusal.reason)
            return reading_absent(refusal.reason, refusal.remedy);
    }
    // This thread is on one kind of core, but the program may visit the others.
    array_for_each (part, &measure->parts)
        if (part->lack.reason && core_kind_is_allowed(part->kind))
            return reading_absent(
                arena_format(&plan->arena, "%s cores cannot count it", part->kind->pmu),
                part->lack.remedy);
    struct reading reading = measure_reading(plan, measure, counters);
    bool work_has_some = measure->never_zero || strcmp(measure->name, "flops") == 0;
    return work_has_some ? reading_unless_stuck(reading) : reading;
}

struct error *probe_name(const struct catalog *catalog, struct cores *cores, const char *name,
                         struct arena *arena, struct reading *reading)
{
    CLEANUP(plan_deinit) struct plan plan = {.catalog = catalog, .cores = cores};
    const struct definition *quantity = catalog_find(catalog, name);
    const struct refusal *no_pmu = cores->may_have_pmu ? NULL : &refusal_no_pmu;
    if (quantity && no_pmu)
        plan_add_refusal(&plan, name, *no_pmu);
    else
        TRY(quantity ? plan_add_quantity(&plan, quantity) : plan_add_event(&plan, name, no_pmu));
    *reading = reading_kept(try_measure(&plan, &plan.measures.items[0]), arena);
    return NULL;
}
