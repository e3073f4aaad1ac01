#include "top/watch/pmu.h"

#include "base/cleanup.h"
#include "sources/probe.h"
#include "sources/scaling.h"

// The plan's measures are in this order.
static const enum task_count counted[] = {
    COUNT_INSTRUCTIONS,    COUNT_CYCLES,         COUNT_FLOPS,        COUNT_VECTOR_INSTRUCTIONS,
    COUNT_VECTOR_ELEMENTS, COUNT_FMA_OPERATIONS, COUNT_LLC_ACCESSES, COUNT_LLC_MISSES,
};

// A hypervisor may accept an event and never count it, so each is tried on a little work first.
static struct error *plan_count(struct pmu *pmu, enum task_count count)
{
    const char *name = task_count_names[count];
    struct reading trial;
    TRY(probe_name(pmu->catalog, &pmu->cores, name, &pmu->plan.arena, &trial));
    if (!trial.reason)
        return plan_add_quantity(&pmu->plan, catalog_find(pmu->catalog, name));
    if (count == COUNT_INSTRUCTIONS)
        pmu->refusal = (struct refusal){trial.reason, trial.remedy};
    // The remedies are options of `fathom run`.
    plan_add_refusal(&pmu->plan, name, (struct refusal){trial.reason, NULL});
    return NULL;
}

struct error *pmu_init(struct pmu *pmu)
{
    *pmu = (struct pmu){.plan.cores = &pmu->cores};
    cores_init(&pmu->cores);
    if (!pmu->cores.may_have_pmu) {
        pmu->refusal = refusal_no_pmu;
        return NULL;
    }
    TRY(catalog_load(&pmu->catalog));
    pmu->plan.catalog = pmu->catalog;
    for (size_t i = 0; i < COUNT_OF(counted) && !pmu->refusal.reason; i++)
        TRY(plan_count(pmu, counted[i]));
    return NULL;
}

void pmu_deinit(struct pmu *pmu)
{
    plan_deinit(&pmu->plan);
    cores_deinit(&pmu->cores);
    catalog_destroy(pmu->catalog);
}

struct refusal pmu_attach(const struct pmu *pmu, struct bank *bank, pid_t tid)
{
    bank_init(bank, &pmu->plan, tid, BANK_THREAD);
    struct refusal refusal = bank->counters.items[0].refusal;
    if (refusal.reason)
        bank_deinit(bank);
    else
        bank_read(bank);
    return refusal;
}

// Scaling needs the times of this interval, not those of the thread's whole life.
static void read_gains(struct bank *bank, struct counter *gains)
{
    memcpy(gains, bank->counters.items, bank->counters.count * sizeof *gains);
    bank_read(bank);
    for (size_t i = 0; i < bank->counters.count; i++) {
        struct perf_count then = gains[i].raw, now = bank->counters.items[i].raw;
        gains[i].raw = (struct perf_count){now.count - then.count, now.enabled_ns - then.enabled_ns,
                                           now.running_ns - then.running_ns};
        // A counter that cannot be read gives zeros, and one that is read again after that jumps.
        if (now.count < then.count || now.enabled_ns < then.enabled_ns)
            bank->counters.items[i].refusal = gains[i].refusal = refusal_busy;
    }
}

void pmu_read(const struct pmu *pmu, struct bank *bank, bool ran, struct task_row *row)
{
    CLEANUP_FREE struct counter *gains = memory_zeroed(bank->counters.count, sizeof *gains);
    if (ran)
        read_gains(bank, gains);
    for (size_t i = 0; i < COUNT_OF(counted); i++) {
        const struct measure *measure = &pmu->plan.measures.items[i];
        row->counts[counted[i]] = ran || measure->refusal.reason
                                      ? measure_reading(&pmu->plan, measure, gains)
                                      : reading_of(0, READING_HARDWARE);
    }
    // They count all loads that get there, not those of vectors alone.
    row->counts[COUNT_LLC_ACCESSES].estimate = row->counts[COUNT_LLC_MISSES].estimate = true;
}
