#include "analysis/parallel/activities.h"

#include "analysis/parallel/parallel.h"
#include "base/cleanup.h"
#include "base/map.h"

static const char computation[] = "computation";

// Activities are summed in a table with a place for each worker, one after the other.
struct worker_times {
    const struct team *team;
    uint64_t *ns;
};

static void move_times(struct worker_times *times, struct activity *activity)
{
    for (size_t worker = 0; worker < times->team->workers.count; worker++) {
        if (times->ns[worker])
            *array_push(&activity->spread) = (struct share){worker, times->ns[worker] - 1};
        times->ns[worker] = 0;
    }
}

// One more than the time is kept, so that a share of no time still shows who took part.
static void add_time(struct worker_times *times, const struct share *share)
{
    times->ns[share->worker] = MAX_OF(times->ns[share->worker], 1) + share->ns;
}

static void add_sites(activity_list *list, const struct parallel *parallel, bool by_class,
                      unsigned left_out)
{
    CLEANUP(map_deinit) struct map numbers = {0};
    array_for_each (site, &parallel->sites) {
        if (site->traits & left_out)
            continue;
        const char *name = by_class ? site->class : site->operation;
        uint64_t *number = map_insert(&numbers, map_key_of_text(name), NULL);
        if (!*number) {
            *array_push(list) = (struct activity){.name = name,
                                                  .class = site->class,
                                                  .traits = site->traits,
                                                  .is_operation = true,
                                                  .sums = NO_CALLS};
            *number = list->count;
        }
        call_sums_add(&list->items[*number - 1].sums, site->sums);
        *array_push(&list->items[*number - 1].sites) = site;
    }
    CLEANUP_FREE uint64_t *ns = memory_zeroed(parallel->team.workers.count, sizeof *ns);
    struct worker_times times = {&parallel->team, ns};
    array_for_each (activity, list) {
        array_for_each (site, &activity->sites)
            array_for_each (share, &(*site)->spread)
                add_time(&times, share);
        move_times(&times, activity);
    }
}

static void add_share(struct activity *activity, size_t worker, uint64_t ns)
{
    spread_add_worker(&activity->spread, worker, ns);
    activity->sums.ns += ns;
}

static void add_idle(activity_list *list, const struct team *team)
{
    struct activity idle = {.name = "idle", .class = "idle"};
    for (size_t i = 0; i < team->workers.count; i++)
        if (team->workers.items[i].idle_ns)
            add_share(&idle, i, team->workers.items[i].idle_ns);
    if (idle.spread.count)
        *array_push(list) = idle;
}

static void add_computation(activity_list *list, const struct team *team)
{
    struct activity *activity = array_push(list);
    activity->name = activity->class = computation;
    for (size_t i = 0; i < team->workers.count; i++)
        if (team->workers.items[i].operates)
            add_share(activity, i, team->workers.items[i].computation_ns);
}

static void add_functions(activity_list *list, const struct profile *profile,
                          const struct parallel *parallel)
{
    CLEANUP_FREE size_t *numbers = memory_zeroed(profile->functions.count, sizeof *numbers);
    struct activity rest = {.name = NOT_SAMPLED, .class = computation, .is_sampled = true};
    for (size_t i = 0; i < parallel->team.workers.count; i++) {
        const struct worker *worker = &parallel->team.workers.items[i];
        if (!worker->operates)
            continue;
        uint64_t rest_ns = worker->computation_ns;
        array_for_each (effort, &parallel->paths.efforts[i]) {
            const struct path *path = &parallel->paths.all.items[effort->path];
            if (path->site)
                continue;
            if (!numbers[path->function]) {
                *array_push(list) =
                    (struct activity){.name = profile->functions.items[path->function].name,
                                      .class = computation,
                                      .is_sampled = true,
                                      .function = path->function};
                numbers[path->function] = list->count;
            }
            add_share(&list->items[numbers[path->function] - 1], i, effort->computation_ns);
            rest_ns -= effort->computation_ns;
        }
        add_share(&rest, i, rest_ns);
    }
    *array_push(list) = rest;
}

static int compare_activities(const void *first, const void *second)
{
    const struct activity *a = first, *b = second;
    int by_startup = COMPARE(a->traits & CLASS_STARTUP, b->traits & CLASS_STARTUP);
    return by_startup ?: COMPARE(b->sums.ns, a->sums.ns) ?: strcmp(a->name, b->name);
}

static void finish(activity_list *list, const struct parallel *parallel)
{
    array_for_each (activity, list)
        activity->share = parallel_share(parallel, activity->sums.ns, activity->traits);
    array_sort(list, compare_activities);
}

void activities_init(struct activities *activities, const struct profile *profile,
                     const struct parallel *parallel)
{
    const struct team *team = &parallel->team;
    *activities = (struct activities){0};
    if (!parallel->sites.count)
        return;
    add_sites(&activities->classes, parallel, true, CLASS_SPAN);
    add_computation(&activities->classes, team);
    add_idle(&activities->classes, team);
    finish(&activities->classes, parallel);

    add_sites(&activities->operations, parallel, false, 0);
    finish(&activities->operations, parallel);

    add_sites(&activities->mixed, parallel, false, CLASS_SPAN | CLASS_STARTUP);
    add_functions(&activities->mixed, profile, parallel);
    add_idle(&activities->mixed, team);
    finish(&activities->mixed, parallel);
}

static void list_deinit(activity_list *list)
{
    array_for_each (activity, list) {
        array_deinit(&activity->spread);
        array_deinit(&activity->sites);
    }
    array_deinit(list);
}

void activities_deinit(struct activities *activities)
{
    list_deinit(&activities->classes);
    list_deinit(&activities->operations);
    list_deinit(&activities->mixed);
}
