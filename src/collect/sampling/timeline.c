#include "collect/sampling/timeline.h"

void timeline_deinit(struct timeline *timeline)
{
    array_deinit(&timeline->times);
    map_deinit(&timeline->indexes);
}

void timeline_advance(struct timeline *timeline, const struct sample *sample)
{
    struct thread_clocks *known = &timeline->known;
    known->cpu_ns = MAX_OF(known->cpu_ns, sample->cpu_ns);
    uint64_t off_cpu = excess_ns(excess_ns(sample->time_ns, timeline->start_ns), known->cpu_ns);
    uint64_t added = excess_ns(off_cpu, known->preempted_ns + known->blocked_ns);
    uint64_t blocked = MIN_OF(added, excess_ns(sample->waited_ns, timeline->waited_ns));
    known->blocked_ns += blocked;
    known->preempted_ns += added - blocked;
    timeline->waited_ns = sample->waited_ns;
    // No sample stands for the time in bursts of simulation.
    uint64_t burst_ns = MIN_OF(excess_ns(sample->burst_ns, timeline->burst_ns),
                               excess_ns(known->cpu_ns, timeline->taken.cpu_ns));
    timeline->burst_ns += burst_ns;
    timeline->taken.cpu_ns += burst_ns;
}

void timeline_skip(struct timeline *timeline, bool blocked_too)
{
    if (blocked_too)
        timeline->taken.blocked_ns = timeline->known.blocked_ns;
    timeline->taken.cpu_ns = timeline->known.cpu_ns;
    timeline->taken.preempted_ns = timeline->known.preempted_ns;
}

static struct context_time *time_of(struct timeline *timeline, uint32_t context)
{
    bool added;
    uint64_t *index = map_insert(&timeline->indexes, context, &added);
    if (added) {
        *index = timeline->times.count;
        array_push(&timeline->times)->context = context;
    }
    return &timeline->times.items[*index];
}

void timeline_hand_over(struct timeline *timeline, struct timeline *shared)
{
    for (size_t i = 0; i < timeline->times.count; i++) {
        struct context_time time = timeline->times.items[i];
        struct context_time *sum = time_of(shared, time.context);
        sum->samples += time.samples;
        sum->cpu_ns += time.cpu_ns;
        sum->off_cpu_ns += time.off_cpu_ns;
        sum->preempted_ns += time.preempted_ns;
    }
    shared->burst_ns += timeline->burst_ns;
    timeline_deinit(timeline);
    *timeline = (struct timeline){.spells = timeline->spells};
}

static uint64_t take(uint64_t known, uint64_t *taken, uint64_t at_most)
{
    uint64_t amount = MIN_OF(excess_ns(known, *taken), at_most);
    *taken += amount;
    return amount;
}

static uint64_t log_spell(struct timeline *timeline, uint32_t context, bool is_blocked, uint64_t ns)
{
    const struct thread_clocks *known = &timeline->known;
    uint64_t end_ns = timeline->start_ns + known->cpu_ns + known->preempted_ns + known->blocked_ns;
    if (timeline->spells && ns)
        *array_push(timeline->spells) = (struct spell){context, is_blocked, ns, end_ns};
    return ns;
}

void timeline_add_running(struct timeline *timeline, uint32_t context)
{
    struct context_time *time = time_of(timeline, context);
    time->samples++;
    time->cpu_ns += log_spell(timeline, context, false,
                              take(timeline->known.cpu_ns, &timeline->taken.cpu_ns, UINT64_MAX));
    uint64_t preempted_ns =
        take(timeline->known.preempted_ns, &timeline->taken.preempted_ns, UINT64_MAX);
    time->off_cpu_ns += preempted_ns;
    time->preempted_ns += preempted_ns;
}

void timeline_extend_blocked(struct timeline *timeline, uint32_t context, uint64_t at_most_ns)
{
    time_of(timeline, context)->off_cpu_ns +=
        log_spell(timeline, context, true,
                  take(timeline->known.blocked_ns, &timeline->taken.blocked_ns, at_most_ns));
}

void timeline_add_blocked(struct timeline *timeline, uint32_t context, uint64_t at_most_ns)
{
    time_of(timeline, context)->samples++;
    timeline_extend_blocked(timeline, context, at_most_ns);
}
