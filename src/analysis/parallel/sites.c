#include "analysis/parallel/sites.h"

#include "base/cleanup.h"
#include "base/map.h"

static const struct {
    const char *name;
    unsigned traits;
} classes[] = {
    {"barrier", CLASS_WAITS | CLASS_COLLECTIVE},
    {"collective", CLASS_WAITS | CLASS_COLLECTIVE},
    {"communicator", CLASS_WAITS | CLASS_COLLECTIVE},
    {"heap", CLASS_WAITS | CLASS_COLLECTIVE},
    {"io", CLASS_WAITS | CLASS_DELAYS},
    {"send", CLASS_WAITS},
    {"receive", CLASS_WAITS},
    {"wait", CLASS_WAITS},
    {"sync", CLASS_WAITS},
    {"lock", 0},
    {"get", CLASS_DELAYS | CLASS_PULLS_BYTES},
    {"parallel", CLASS_SPAN | CLASS_REGION},
    {"loop", CLASS_SPAN},
    {"task", CLASS_SPAN},
    {"startup", CLASS_STARTUP},
};

unsigned class_traits(const char *class)
{
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(class, classes[i].name) == 0)
            return classes[i].traits;
    return CLASS_DELAYS;
}

bool site_holds_all_back(const struct site *site)
{
    static const char *const words[] = {"All", "_all", "collect", "Reduce_scatter"};
    bool holds = site->traits & CLASS_COLLECTIVE && strcmp(site->class, "collective") != 0;
    for (size_t i = 0; i < COUNT_OF(words) && site->traits & CLASS_COLLECTIVE; i++)
        holds |= strstr(site->operation, words[i]) && !strstr(site->operation, "eighbor");
    return holds;
}

uint64_t line_key(profile_id function, profile_id file, unsigned line)
{
    return file && line ? (uint64_t)file << 32 | line : (uint64_t)function;
}

const char *code_in_words(struct arena *arena, const struct profile *profile, const char *name,
                          profile_id file, unsigned line)
{
    const char *path = profile->files.items[file].path;
    return path && line ? arena_format(arena, "%s (%s:%u)", name, basename(path), line) : name;
}

struct call_sums call_sums_of_row(const struct profile_site_time *row)
{
    return (struct call_sums){
        .calls = row->calls,
        .bytes = row->sent_bytes + row->received_bytes,
        .ns = row->total_ns,
        .min_ns = row->max_ns ? row->min_ns : UINT64_MAX,
        .max_ns = row->max_ns,
        .untimed_calls = row->untimed_calls,
    };
}

void call_sums_add(struct call_sums *sums, struct call_sums more)
{
    sums->calls += more.calls;
    sums->bytes += more.bytes;
    sums->untimed_calls += more.untimed_calls;
    sums->ns += more.ns;
    sums->min_ns = MIN_OF(sums->min_ns, more.min_ns);
    sums->max_ns = MAX_OF(sums->max_ns, more.max_ns);
}

// The index in `sites` for each of the profile's, which the caller frees.
static size_t *join_sites(site_list *sites, const struct profile *profile, const struct team *team)
{
    size_t *indexes = memory_zeroed(profile->sites.count, sizeof *indexes);
    CLEANUP(map_deinit) struct map known = {0};
    for (size_t id = 1; id < profile->sites.count; id++) {
        const struct profile_site *row = &profile->sites.items[id];
        const struct profile_location *place = &profile->locations.items[row->location];
        uint64_t key =
            map_key_of_text(row->operation) ^ line_key(place->function, place->file, place->line);
        bool added;
        uint64_t *index = map_insert(&known, key, &added);
        if (added) {
            *index = sites->count;
            *array_push(sites) = (struct site){
                .operation = row->operation,
                .class = row->class,
                .traits = class_traits(row->class),
                .among_threads = !team->has_ranks || strncmp(row->operation, "omp", 3) == 0,
                .function = place->function,
                .file = place->file,
                .line = place->line,
                .sums = NO_CALLS,
            };
        }
        indexes[id] = *index;
    }
    return indexes;
}

static uint64_t less(uint64_t ns, uint64_t part_ns)
{
    return ns - MIN_OF(ns, part_ns);
}

struct worker_sums {
    uint64_t operations_ns, startup_ns, regions_ns, teams_ns, tasks_ns;
};

// The time for which OpenMP had work for the thread. A league's time holds that of the regions in
// it, and the hidden threads of LLVM's runtime run tasks in no region at all.
static uint64_t hired_ns(const struct worker_sums *sums)
{
    return MAX_OF(sums->regions_ns, sums->teams_ns) ?: sums->tasks_ns;
}

static void time_worker(struct worker *worker, const struct profile *profile,
                        const struct worker_sums *sums)
{
    const struct profile_process *process = &profile->processes.items[worker->process];
    const struct profile_thread *thread = &profile->threads.items[worker->thread];
    bool is_hired = hired_ns(sums) && worker->number;
    // A thread that has yet to be started is as idle as one that waits for the next region.
    uint64_t start_ns = is_hired || !thread->start_ns ? process->start_ns : thread->start_ns;
    uint64_t end_ns = is_hired || !thread->end_ns ? process->end_ns : thread->end_ns;
    if (!end_ns)
        end_ns = profile->run.start_ns + profile->run.wall_ns;
    if (process->finalize_start_ns)
        end_ns = MIN_OF(end_ns, process->finalize_start_ns);
    uint64_t elapsed_ns = less(end_ns, MAX_OF(start_ns, process->init_end_ns));
    if (!process->init_end_ns)
        elapsed_ns = less(elapsed_ns, sums->startup_ns);

    worker->elapsed_ns = MAX_OF(elapsed_ns, sums->operations_ns);
    uint64_t rest_ns = worker->elapsed_ns - sums->operations_ns;
    worker->computation_ns =
        is_hired ? MIN_OF(rest_ns, less(hired_ns(sums), sums->operations_ns)) : rest_ns;
    worker->idle_ns = rest_ns - worker->computation_ns;
}

static void time_workers(struct team *team, const struct profile *profile, const site_list *sites)
{
    CLEANUP_FREE struct worker_sums *sums = memory_zeroed(team->workers.count + 1, sizeof *sums);
    array_for_each (site, sites) {
        array_for_each (share, &site->spread) {
            if (site->traits & CLASS_WAITS && !(site->traits & CLASS_DELAYS)) {
                struct worker *worker = &team->workers.items[share->worker];
                worker->waiting_ns += share->ns;
                worker->steady_waiting_ns +=
                    site->steady_spread.items[share - site->spread.items].ns;
            }
            if (site->traits & CLASS_STARTUP)
                sums[share->worker].startup_ns += share->ns;
            else if (strcmp(site->operation, "omp teams") == 0)
                sums[share->worker].teams_ns += share->ns;
            else if (strcmp(site->class, "task") == 0)
                sums[share->worker].tasks_ns += share->ns;
            else if (site->traits & CLASS_REGION)
                sums[share->worker].regions_ns += share->ns;
            else if (!(site->traits & CLASS_SPAN))
                sums[share->worker].operations_ns += share->ns;
        }
    }
    for (size_t i = 0; i < team->workers.count; i++)
        if (team->workers.items[i].operates)
            time_worker(&team->workers.items[i], profile, &sums[i]);
}

static int compare_sites(const void *first, const void *second)
{
    const struct site *a = first, *b = second;
    int by_place = COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
    return COMPARE(b->sums.ns, a->sums.ns) ?: by_place ?: strcmp(a->operation, b->operation);
}

// A burst slows some code more than other, so the waits in it are no sign of imbalance. Its calls
// are taken to be like the rest, if those are many enough to tell.
static uint64_t steady_ns(const struct profile_site_time *row)
{
    if (!row->slowed_calls || row->slowed_calls > row->calls / 2)
        return row->total_ns;
    return ns_from_double((double)less(row->total_ns, row->slowed_ns) * (double)row->calls /
                          (double)(row->calls - row->slowed_calls));
}

site_list site_list_build(const struct profile *profile, struct team *team)
{
    site_list sites = {0};
    CLEANUP_FREE size_t *indexes = join_sites(&sites, profile, team);
    array_for_each (row, &profile->site_times) {
        struct site *site = &sites.items[indexes[row->site]];
        call_sums_add(&site->sums, call_sums_of_row(row));
        spread_add(&site->spread, team, row->thread, row->total_ns);
        spread_add(&site->steady_spread, team, row->thread, steady_ns(row));
        *array_push(&site->rows) = row;
    }
    size_t kept = 0;
    array_for_each (site, &sites) {
        spread_settle(&site->spread);
        spread_settle(&site->steady_spread);
        if (site->rows.count)
            sites.items[kept++] = *site;
    }
    sites.count = kept;
    array_sort(&sites, compare_sites);
    time_workers(team, profile, &sites);
    return sites;
}

void site_list_deinit(site_list *sites)
{
    array_for_each (site, sites) {
        array_deinit(&site->spread);
        array_deinit(&site->steady_spread);
        array_deinit(&site->rows);
    }
    array_deinit(sites);
}

struct call_sums *site_sums_by_member(const struct site *site, const struct group *group)
{
    struct call_sums *sums = memory_zeroed(group_size(group) + 1, sizeof *sums);
    for (size_t member = 0; member < group_size(group); member++)
        sums[member] = NO_CALLS;
    array_for_each (row, &site->rows) {
        size_t worker = group->team->worker_numbers[(*row)->thread] - 1;
        call_sums_add(&sums[member_of(group, worker)], call_sums_of_row(*row));
    }
    return sums;
}
