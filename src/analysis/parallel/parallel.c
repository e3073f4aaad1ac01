#include "analysis/parallel/parallel.h"

#include "analysis/analysis.h"
#include "base/clock.h"

static void measure_workers(struct parallel *parallel)
{
    double sum = 0;
    array_for_each (worker, &parallel->team.workers) {
        double computation = seconds_from_ns(worker->computation_ns);
        sum += computation;
        parallel->worker_seconds += seconds_from_ns(worker->elapsed_ns);
        parallel->operating_count += worker->operates;
        parallel->max_computation_seconds = fmax(parallel->max_computation_seconds, computation);
        parallel->elapsed_seconds =
            fmax(parallel->elapsed_seconds, seconds_from_ns(worker->elapsed_ns));
    }
    if (parallel->operating_count)
        parallel->mean_computation_seconds = sum / (double)parallel->operating_count;
}

void parallel_build(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct parallel *parallel = analysis->parallel = memory_zeroed(1, sizeof *parallel);
    team_init(&parallel->team, analysis);
    parallel->sites = site_list_build(profile, &parallel->team);
    paths_init(&parallel->paths, profile, &parallel->team, &parallel->sites);
    measure_workers(parallel);
    if (!parallel->operating_count)
        parallel->elapsed_seconds = seconds_from_ns(profile->run.wall_ns);
    activities_init(&parallel->activities, profile, parallel);
    parallel->uneven_lines = uneven_lines_find(profile, parallel);
    parallel->traffic = traffic_between_ranks(profile);
}

void parallel_destroy(struct parallel *parallel)
{
    if (!parallel)
        return;
    array_deinit(&parallel->traffic);
    uneven_lines_deinit(&parallel->uneven_lines);
    activities_deinit(&parallel->activities);
    paths_deinit(&parallel->paths);
    site_list_deinit(&parallel->sites);
    team_deinit(&parallel->team);
    free(parallel);
}

const char *parallel_why_none(const struct parallel *parallel)
{
    return parallel->sites.count ? NULL : "no call of MPI, OpenSHMEM, OpenMP or UPC was recorded";
}

double parallel_share(const struct parallel *parallel, uint64_t ns, unsigned traits)
{
    return traits & CLASS_STARTUP ? NAN
                                  : seconds_from_ns(ns) / fmax(parallel->worker_seconds, 1e-9);
}

bool parallel_lookup(const struct parallel *parallel, const char *name, struct reading *reading)
{
    double seconds;
    if (strcmp(name, "parallel_seconds") == 0)
        seconds = parallel->elapsed_seconds;
    else if (strcmp(name, "mean_computation_seconds") == 0)
        seconds = parallel->mean_computation_seconds;
    else if (strcmp(name, "max_computation_seconds") == 0)
        seconds = parallel->max_computation_seconds;
    else
        return false;
    *reading = reading_of(seconds, READING_KERNEL);
    reading->partial = parallel->team.is_partial;
    reading->reason = parallel_why_none(parallel);
    return true;
}
