// A thread's pinned events always have counters. The kernel keeps its other events in a list, gives
// counters to them from the list's head until one does not fit, and at each tick moves the head to
// the end. So an event that fits in `window` of these arrangements counts for window / length of
// the time, and there are no priorities. The totals get more by being in the list several times:
// with `copies` of their `count` events, and `rivals` others, each counts for
//
//     copies * window / (copies * count + rivals)
//
// Events are not grouped, since a group that does not fit keeps all behind it waiting. Where the
// totals fit and leave a counter that the rivals can use, they are pinned and need none of this.
#include "sources/turns.h"

#include "base/cleanup.h"
#include "sources/sysfs.h"
#include "sources/trial.h"

enum {
    MOST_TOTALS = 56,     // with their copies; every thread that starts inherits each
    LONGEST_TICK_MS = 10, // where sysfs does not tell
};

typedef ARRAY(struct planned_event *) event_list;

// The counters of one kind of core.
struct sharing {
    const struct core_kind *kind;
    struct plan *totals, *samplers;
    struct counter_trial trial; // between steps, it holds what is pinned
    event_list events;          // of the totals, that are not pinned
    size_t thread_events;       // what a thread's own counters add to the list
    size_t window;
    size_t most_copies;
    size_t rivals;
};

static void sharing_deinit(struct sharing *sharing)
{
    counter_trial_deinit(&sharing->trial);
    array_deinit(&sharing->events);
}

static void find_events(struct sharing *sharing, bool has_regions)
{
    for (size_t i = 0; i < sharing->totals->events.count; i++) {
        struct planned_event *event = &sharing->totals->events.items[i];
        if (event->kind != sharing->kind || !counter_trial_opens(&sharing->trial, &event->attr))
            continue;
        if (event->clock != i) {
            *array_push(&sharing->events) = event;
            continue;
        }
        // A clock is pinned wherever it is open: in the totals, for the thread, and for regions.
        for (int copy = 0; copy < 2 + has_regions; copy++)
            counter_trial_add(&sharing->trial, &event->attr);
    }
    sharing->thread_events = sharing->events.count;
}

// Adds the events to the trial from the one at `head` on, and returns how many of them fit.
static size_t add_from(struct sharing *sharing, size_t head)
{
    const event_list *events = &sharing->events;
    size_t added = 0;
    while (added < events->count &&
           counter_trial_add(&sharing->trial, &events->items[(head + added) % events->count]->attr))
        added++;
    return added;
}

static bool add_all(struct sharing *sharing)
{
    return add_from(sharing, 0) == sharing->events.count;
}

static bool has_room_for(struct sharing *sharing, const struct planned_event *event)
{
    size_t before = sharing->trial.fds.count;
    bool fits = counter_trial_add(&sharing->trial, &event->attr);
    counter_trial_cut(&sharing->trial, before);
    return fits;
}

// A short region cannot take turns, so regions come even before the totals, if they leave a
// counter.
static bool pin_regions(struct sharing *sharing)
{
    size_t before = sharing->trial.fds.count;
    if (!add_all(sharing) || !has_room_for(sharing, sharing->events.items[0])) {
        counter_trial_cut(&sharing->trial, before);
        return false;
    }
    array_for_each (event, &sharing->events)
        (*event)->pinned_in_regions = true;
    return true;
}

static event_list sampled_events(const struct sharing *sharing, const struct measure *measure)
{
    event_list events = {0};
    array_for_each (part, &measure->parts)
        if (part->kind == sharing->kind && !measure->refusal.reason)
            array_for_each (index, &part->events)
                *array_push(&events) = &sharing->samplers->events.items[*index];
    return events;
}

static void event_list_deinit(event_list *events)
{
    array_deinit(events);
}

static void limit_threads(struct sharing *sharing, enum thread_counters limit)
{
    sharing->totals->thread_counters = MAX_OF(sharing->totals->thread_counters, limit);
}

static void set_round(struct sharing *sharing, size_t length)
{
    const char *text = sysfs_read(&sharing->totals->arena,
                                  SYSFS_PMUS "/%s/perf_event_mux_interval_ms", sharing->kind->pmu);
    uint64_t tick_ms = (uint16_t)strtoul(text ?: "", NULL, 10) ?: LONGEST_TICK_MS;
    array_for_each (event, &sharing->samplers->events)
        if (event->kind == sharing->kind)
            event->round_ns = length * tick_ms * 1000000;
}

// True if the totals fit, and leave a counter that each event of their rivals can use.
static bool pin_totals(struct sharing *sharing)
{
    CLEANUP(event_list_deinit) event_list rivals = {0};
    array_for_each (event, &sharing->events)
        *array_push(&rivals) = *event;
    array_for_each (measure, &sharing->samplers->measures) {
        CLEANUP(event_list_deinit) event_list sampled = sampled_events(sharing, measure);
        array_for_each (event, &sampled)
            *array_push(&rivals) = *event;
    }
    size_t before = sharing->trial.fds.count;
    bool fits = add_all(sharing), none_waits = true;
    array_for_each (event, &rivals)
        fits = fits && has_room_for(sharing, *event);
    array_for_each (event, &rivals)
        none_waits = none_waits && fits && counter_trial_add(&sharing->trial, &(*event)->attr);
    counter_trial_cut(&sharing->trial, before);
    if (!fits)
        return false;
    array_for_each (event, &sharing->events)
        (*event)->pinned = true;
    if (!none_waits) {
        limit_threads(sharing, THREAD_COUNTERS_UNLESS_ALONE);
        set_round(sharing, rivals.count);
    }
    return true;
}

// Instructions and cycles may have counters that nothing else can use. Such an event still fits
// when copies of the other one have taken all that they can.
static bool has_own_counter(struct sharing *sharing, const struct planned_event *event)
{
    uint64_t generic = event->attr.config & UINT32_MAX;
    if (event->attr.type != PERF_TYPE_HARDWARE || generic > PERF_COUNT_HW_INSTRUCTIONS)
        return false;
    struct perf_event_attr other = event->attr;
    other.config ^= PERF_COUNT_HW_CPU_CYCLES ^ PERF_COUNT_HW_INSTRUCTIONS;
    size_t before = sharing->trial.fds.count, copies = 0;
    while (copies < MOST_TOTALS && counter_trial_add(&sharing->trial, &other))
        copies++;
    bool fits = copies && has_room_for(sharing, event);
    counter_trial_cut(&sharing->trial, before);
    return fits;
}

static void pin_where_it_costs_nothing(struct sharing *sharing)
{
    size_t kept = 0;
    array_for_each (event, &sharing->events) {
        (*event)->pinned =
            has_own_counter(sharing, *event) && counter_trial_add(&sharing->trial, &(*event)->attr);
        if (!(*event)->pinned)
            sharing->events.items[kept++] = *event;
    }
    sharing->events.count = kept;
}

// That of the event which fits in the fewest arrangements.
static size_t find_window(struct sharing *sharing)
{
    size_t count = sharing->events.count, before = sharing->trial.fds.count, least = count;
    CLEANUP_FREE size_t *windows = memory_zeroed(count, sizeof *windows);
    for (size_t head = 0; head < count; head++) {
        for (size_t added = add_from(sharing, head); added-- > 0;)
            windows[(head + added) % count]++;
        counter_trial_cut(&sharing->trial, before);
    }
    for (size_t i = 0; i < count; i++)
        least = MIN_OF(least, windows[i]);
    return least;
}

// The fewest that give the totals half of the time beside that many rivals, or 0 if none do.
static size_t copies_for(const struct sharing *sharing, size_t rivals)
{
    // Behind rivals that need two counters each, the first of the totals can miss one turn.
    size_t missed = rivals > 0 && sharing->window > 1;
    for (size_t copies = 1; copies <= sharing->most_copies; copies++)
        if (2 * (copies * sharing->window - missed) >= copies * sharing->events.count + rivals)
            return copies;
    return 0;
}

static bool admit(struct sharing *sharing, size_t events)
{
    if (events && !copies_for(sharing, sharing->rivals + events))
        return false;
    sharing->rivals += events;
    return true;
}

static bool take_turns(struct sharing *sharing, bool with_regions)
{
    pin_where_it_costs_nothing(sharing);
    size_t count = sharing->events.count;
    sharing->window = find_window(sharing);
    // If something else has all the counters now, the run will tell whether it keeps them.
    if (!sharing->window)
        return true;
    // More copies of the totals would take the turns of regions.
    sharing->most_copies = with_regions ? 1 : MAX_OF(MOST_TOTALS / count, 1);
    sharing->rivals = with_regions ? sharing->thread_events : 0;

    bool serves_all = admit(sharing, sharing->thread_events);
    limit_threads(sharing, serves_all ? THREAD_COUNTERS_UNLESS_ALONE : THREAD_COUNTERS_NEVER);
    array_for_each (measure, &sharing->samplers->measures) {
        CLEANUP(event_list_deinit) event_list sampled = sampled_events(sharing, measure);
        if (!admit(sharing, sampled.count)) {
            measure->refusal = refusal_totals_first;
            serves_all = false;
        }
    }
    size_t copies = copies_for(sharing, sharing->rivals) ?: 1;
    array_for_each (event, &sharing->events)
        (*event)->repeats = (unsigned)copies - 1;
    set_round(sharing, copies * count + sharing->rivals);
    return serves_all;
}

bool turns_arrange(struct plan *totals, struct plan *samplers, bool has_regions)
{
    bool serves_all = true;
    array_for_each (kind, &totals->cores->kinds) {
        CLEANUP(sharing_deinit)
        struct sharing sharing = {.kind = kind, .totals = totals, .samplers = samplers};
        if (!counter_trial_init(&sharing.trial, kind))
            continue;
        find_events(&sharing, has_regions);
        if (!sharing.events.count)
            continue;
        bool regions_wait = has_regions && !pin_regions(&sharing);
        if (regions_wait || !pin_totals(&sharing))
            serves_all &= take_turns(&sharing, regions_wait);
    }
    return serves_all;
}
