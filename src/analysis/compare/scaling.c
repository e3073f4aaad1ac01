#include "analysis/compare/scaling.h"

#include "analysis/parallel/parallel.h"
#include "base/clock.h"

#define POOR_EFFICIENCY 0.7
#define LEAST_SHARE_LOST 0.01

static size_t workers_of(const struct compared_run *run)
{
    const struct parallel *parallel = run->analysis->parallel;
    size_t workers = parallel->operating_count ?: parallel->team.workers.count;
    return MAX_OF(workers, parallel->team.rank_count);
}

static double seconds_of(const struct scaling *scaling, const struct compared_run *run)
{
    return scaling->has_parallel_times ? run->analysis->parallel->elapsed_seconds
                                       : seconds_from_ns(run->analysis->profile->run.wall_ns);
}

static int compare_runs(const void *first, const void *second)
{
    const struct compared_run *a = first, *b = second;
    return COMPARE(workers_of(a), workers_of(b))
               ?: COMPARE(a->analysis->parallel->team.rank_count,
                          b->analysis->parallel->team.rank_count) ?: strcmp(a->analysis->path, b->analysis->path);
}

static const char *program_of(const struct compared_run *run)
{
    const struct team *team = &run->analysis->parallel->team;
    if (!team->workers.count)
        return NULL;
    return basename(run->analysis->profile->processes.items[team->workers.items->process].program);
}

static void warn_of_run(struct comparison *comparison, const struct compared_run *run)
{
    const struct profile *profile = run->analysis->profile;
    size_t cpus = 0;
    for (size_t id = 1; id < profile->hosts.count; id++)
        cpus += profile->hosts.items[id].cpus;
    if (cpus && workers_of(run) > cpus)
        *array_push(&comparison->warnings) =
            arena_format(&comparison->arena, "In %s, %zu ranks and threads shared %zu CPUs.",
                         run->analysis->path, workers_of(run), cpus);
    const char *program = program_of(run), *first = program_of(comparison->runs.items);
    if (program && first && strcmp(program, first) != 0)
        *array_push(&comparison->warnings) = arena_format(
            &comparison->arena, "The programs differ: %s ran %s, and %s ran %s.",
            comparison->runs.items->analysis->path, first, run->analysis->path, program);
}

static void add_point(struct scaling *scaling, const struct compared_run *run)
{
    struct scaling_point *point = array_push(&scaling->points);
    const struct scaling_point *base = scaling->points.items;
    point->ranks = run->analysis->parallel->team.rank_count;
    point->workers = workers_of(run);
    point->seconds = seconds_of(scaling, run);
    double growth = (double)point->workers / (double)base->workers;
    point->ideal_share = scaling->is_weak ? 1 : 1 / growth;
    point->efficiency = base->seconds * point->ideal_share / point->seconds;
    point->speedup = point->efficiency * growth;
}

double scaling_seconds(const struct matched_row *row, size_t point)
{
    return row->items[point] ? row->items[point]->path_seconds : NAN;
}

// What a run lacks took no time in it.
static double ideal_seconds(const struct scaling *scaling, const struct matched_row *row,
                            size_t point)
{
    return fmax(scaling_seconds(row, 0), 0) * scaling->points.items[point].ideal_share;
}

double scaling_efficiency(const struct scaling *scaling, const struct matched_row *row,
                          size_t point)
{
    double seconds = scaling_seconds(row, point);
    return seconds > 0 ? ideal_seconds(scaling, row, point) / seconds : NAN;
}

size_t scaling_stops_at(const struct scaling *scaling, const struct matched_row *row)
{
    const struct scaling_point *points = scaling->points.items;
    size_t workers = 0;
    for (size_t i = scaling->points.count - 1; points[i].workers > points->workers; i--) {
        double lost = scaling_seconds(row, i) - ideal_seconds(scaling, row, i);
        if (!(scaling_efficiency(scaling, row, i) < POOR_EFFICIENCY) ||
            lost < LEAST_SHARE_LOST * points[i].seconds)
            break;
        workers = points[i].workers;
    }
    return workers;
}

struct error *scaling_init(struct scaling *scaling, const analysis_list *runs, bool is_weak)
{
    size_t count = runs->count;
    *scaling = (struct scaling){.is_weak = is_weak, .has_parallel_times = true};
    struct comparison *comparison = &scaling->comparison;
    for (size_t i = 0; i < count; i++) {
        comparison_add_run(comparison, runs->items[i]);
        const struct compared_run *run = &comparison->runs.items[i];
        // It would seem faster than it is.
        const char *fault = compared_run_fault(comparison, run);
        if (fault)
            return error_create("the run of %s %s; leave it out", run->analysis->path, fault);
        scaling->has_parallel_times &= !parallel_why_none(run->analysis->parallel);
    }
    array_sort(&comparison->runs, compare_runs);
    size_t fewest = workers_of(comparison->runs.items);
    if (fewest == workers_of(&comparison->runs.items[count - 1]))
        return error_create(
            "all runs have the same number of ranks and threads, %zu; 'fathom diff' "
            "compares such runs",
            fewest);
    comparison_match(comparison);
    array_for_each (run, &comparison->runs) {
        add_point(scaling, run);
        warn_of_run(comparison, run);
    }
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        array_for_each (row, &comparison->rows[kind])
            row->weight =
                fmax(scaling_seconds(row, count - 1), 0) - ideal_seconds(scaling, row, count - 1);
        matched_rows_sort(&comparison->rows[kind]);
    }
    return NULL;
}

void scaling_deinit(struct scaling *scaling)
{
    array_deinit(&scaling->points);
    comparison_deinit(&scaling->comparison);
}
