#include "runtime/regions/bursts.h"

#include "base/macros.h"
#include "runtime/monitor/link.h"
#include "runtime/regions/calls.h"

enum {
    SHORTEST_FOLLOWED_NS = 10000,
    // With more than this part of it in bursts, what is left says little of a call's own duration.
    TELLING_PART = 3,
};

static struct region_burst_words *burst_words(uint64_t *counts)
{
    return (struct region_burst_words *)(counts + EXACT_QUANTITY_COUNT);
}

void region_bursts_open(struct recorder *recorder)
{
    static const struct burst_progress none;
    recorder->bursts = &none;
    if (recorder->exact)
        link_ask(MONITOR_REQUEST_BURSTS, &recorder->bursts);
    recorder->shortest_followed =
        recorder->bursts->is_full ? 0 : ticks_from_ns(SHORTEST_FOLLOWED_NS);
}

static void catch_up(const struct recorder *recorder)
{
    if (recorder->bursts->is_tracing)
        link_ask(MONITOR_REQUEST_BURSTS, NULL);
}

const struct observed_thread *region_bursts_read(const struct recorder *recorder)
{
    catch_up(recorder);
    return &recorder->bursts->totals;
}

void region_bursts_follow(struct recorder *recorder, struct ledger_region_call *call)
{
    if (!recorder->exact || call->outer)
        return;
    burst_words(call->words)->observed = *region_bursts_read(recorder);
    call->is_followed = true;
}

static uint64_t ticks_in_bursts(const struct recorder *recorder,
                                const struct ledger_region_call *call, uint64_t duration)
{
    if (!call->is_followed && duration < recorder->shortest_followed)
        return duration;
    catch_up(recorder);
    uint64_t off_cpu = recorder->thread->off_cpu - call->off_cpu_at_begin;
    return MIN_OF(ticks_from_ns(recorder->bursts->totals.burst_ns - call->burst_ns_at_begin),
                  duration - MIN_OF(off_cpu, duration));
}

uint64_t region_bursts_add_observed(struct recorder *recorder,
                                    const struct ledger_region_call *call, uint64_t duration)
{
    struct region_burst_words *words = burst_words(region_counts(call->region));
    uint64_t in_bursts = ticks_in_bursts(recorder, call, duration);
    if (call->is_followed)
        observed_thread_add_gain(&words->observed, &recorder->bursts->totals,
                                 &burst_words((uint64_t *)call->words)->observed);
    words->ticks += call->outer ? 0 : in_bursts;
    return in_bursts;
}

void region_bursts_add_call(struct recorder *recorder, const struct ledger_region_call *call,
                            uint64_t duration)
{
    struct region_totals *totals = &call->region->totals;
    struct region_burst_words *words = burst_words(region_counts(call->region));
    uint64_t in_bursts = region_bursts_add_observed(recorder, call, duration);
    uint64_t rest = duration - in_bursts;
    totals->calls++;
    totals->exclusive += duration - call->children;
    totals->shortest = MIN_OF(totals->shortest, duration);
    // The call would have taken at least the rest, so a true outlier stays one.
    totals->longest = MAX_OF(totals->longest, rest);
    if (in_bursts <= duration / TELLING_PART) {
        call_add_square(totals, rest);
        words->slowed_ticks += in_bursts;
    } else {
        words->slowed_calls++;
        words->slowed_ticks += duration;
    }
}
