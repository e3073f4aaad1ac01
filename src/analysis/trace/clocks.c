//
// Each host's offset is first guessed from its time of day. Messages and collectives then say which
// events must come before which, and clock_fit.c fits an offset and a drift to that. If no straight
// line will do, the events that still come too early are moved on, in a few rounds.
#include "analysis/trace/clocks.h"

#include "analysis/trace/matching.h"
#include "base/cleanup.h"

#define FARTHEST_NS (INT64_C(1) << 60)

enum {
    // Ranks leave their runtime's start closer together than this.
    START_SPREAD_NS = 100000000
};

static uint64_t lifted(const lift_list *lifts, uint64_t ns)
{
    if (!lifts->count || ns < lifts->items->from)
        return ns;
    const struct lift *lift = lifts->items;
    for (size_t left = lifts->count; left > 1; left -= left / 2) {
        if (lift[left / 2].from <= ns)
            lift += left / 2;
    }
    return MAX_OF(ns, lift->to);
}

static int64_t bounded(int64_t ns)
{
    return MAX_OF(MIN_OF(ns, FARTHEST_NS), -FARTHEST_NS);
}

uint64_t host_clock_align(const struct host_clock *clock, uint64_t ns)
{
    int64_t moved = (int64_t)MIN_OF(ns, (uint64_t)FARTHEST_NS) + bounded(clock->offset_ns);
    if (clock->drift != 0)
        moved += (int64_t)(clock->drift * (double)(moved - clock->pivot_ns));
    ns = (uint64_t)MAX_OF(moved, 0);
    for (size_t i = 0; i < clock->lift_count; i++)
        ns = lifted(&clock->lifts[i], ns);
    return ns;
}

void host_clock_deinit(struct host_clock *clock)
{
    for (size_t i = 0; i < MOST_LIFTS; i++)
        array_deinit(&clock->lifts[i]);
}

// The time of day gives the first guess, unless the starts of the ranks belie it.
static void guess_offsets(struct trace *trace)
{
    const struct profile *profile = trace->profile;
    struct host_clock *clocks = trace->source->clocks;
    CLEANUP_FREE bool *seen = memory_zeroed(profile->hosts.count, sizeof *seen);
    for (size_t id = 1; id < profile->hosts.count; id++)
        clocks[id].offset_ns = bounded(profile->hosts.items[id].clock_offset_ns);
    int64_t start = 0;
    array_for_each (thread, &trace->threads) {
        const struct profile_process *process = &profile->processes.items[thread->process];
        if (!process->init_end_ns || seen[process->host])
            continue;
        seen[process->host] = true;
        int64_t own = (int64_t)host_clock_align(&clocks[process->host], process->init_end_ns);
        start = start ?: own;
        if (llabs(start - own) > START_SPREAD_NS)
            clocks[process->host].offset_ns += start - own;
    }
}

struct lifting {
    struct trace_source *source;
    size_t round;
    bool needed;
};

static void lift_if_early(void *context, struct trace_point earlier, struct trace_point later)
{
    struct lifting *lifting = context;
    const struct thread_source *threads = lifting->source->threads;
    profile_id host = threads[later.thread].host;
    if (later.ns >= earlier.ns || host == threads[earlier.thread].host)
        return;
    *array_push(&lifting->source->clocks[host].lifts[lifting->round]) =
        (struct lift){later.ns, earlier.ns};
    lifting->needed = true;
}

static void ignore(void *context, struct trace_point one, struct trace_point other)
{
    (void)context, (void)one, (void)other;
}

static int compare_lifts(const void *left, const void *right)
{
    const struct lift *a = left, *b = right;
    return COMPARE(a->from, b->from);
}

// Where a clock was no straight line, what still comes too early is moved on. That can move a send,
// so it takes rounds. False if there was nothing to move.
static bool lift_once(struct trace *trace, size_t round)
{
    struct lifting lifting = {.source = trace->source, .round = round};
    error_destroy(matching_run(trace, &(struct trace_visitor){0},
                               &(struct order_visitor){&lifting, lift_if_early, ignore}, NULL));
    for (size_t id = 1; lifting.needed && id < trace->profile->hosts.count; id++) {
        struct host_clock *clock = &trace->source->clocks[id];
        lift_list *lifts = &clock->lifts[clock->lift_count++];
        array_sort(lifts, compare_lifts);
        for (size_t i = 1; i < lifts->count; i++)
            lifts->items[i].to = MAX_OF(lifts->items[i].to, lifts->items[i - 1].to);
    }
    return lifting.needed;
}

void clocks_align(struct trace *trace)
{
    struct trace_source *source = trace->source;
    source->clocks = memory_zeroed(trace->profile->hosts.count, sizeof *source->clocks);
    guess_offsets(trace);
    bool has_several_hosts = false;
    for (size_t i = 1; i < trace->threads.count; i++)
        has_several_hosts |= source->threads[i].host != source->threads[0].host;
    if (!has_several_hosts || clocks_fit(trace))
        return;
    for (size_t round = 0; round < MOST_LIFTS && lift_once(trace, round); round++)
        continue;
}
