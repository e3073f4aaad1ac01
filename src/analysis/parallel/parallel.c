#include "analysis/parallel/parallel.h"

#include "analysis/analysis.h"
#include "base/cleanup.h"
#include "base/clock.h"

// Of the parallel time. Less preemption than the first is left in, so that the efficiencies of a
// quiet run are measured throughout.
#define LEAST_PREEMPTED_SHARE 0.01
#define NOTABLE_PREEMPTED_SHARE 0.05

enum {
    MOST_UNSEEN_FACTOR = 2
};

// Samples misplace preemption: each goes to the thread's next sample, wherever it happened, and
// those after the last sample or in a translated system call are not seen. A thread's own time is
// sampled better, so what that leaves of its computation is taken for preemption, up to a multiple
// of what was seen there.
static void find_preemption(struct parallel *parallel, const struct profile *profile)
{
    struct team *team = &parallel->team;
    CLEANUP_FREE uint64_t *own_ns = memory_zeroed(team->workers.count + 1, sizeof *own_ns);
    array_for_each (row, &profile->times) {
        const struct context_place *place = &parallel->paths.places[row->context];
        size_t number = team->worker_numbers[row->thread];
        struct times times = times_of_row(profile, row);
        if (!number || place->in_runtime || times.spin_ns)
            continue;
        team->workers.items[number - 1].preempted_ns += MOST_UNSEEN_FACTOR * times.preempted_ns;
        own_ns[number - 1] +=
            times.cpu_ns + (place->path ? times.off_cpu_ns - times.preempted_ns : 0);
    }
    uint64_t most_ns = 0, longest_ns = 0;
    array_for_each (worker, &team->workers) {
        worker->preempted_ns =
            MIN_OF(worker->preempted_ns,
                   excess_ns(worker->computation_ns, own_ns[worker - team->workers.items]));
        most_ns = MAX_OF(most_ns, worker->preempted_ns);
        longest_ns = MAX_OF(longest_ns, worker->elapsed_ns);
    }
    if ((double)most_ns >= LEAST_PREEMPTED_SHARE * (double)longest_ns)
        parallel->most_preempted_seconds = seconds_from_ns(most_ns);
}

static void measure_workers(struct parallel *parallel)
{
    double sum = 0, longest = 0;
    array_for_each (worker, &parallel->team.workers) {
        double computation = seconds_from_ns(worker->computation_ns);
        longest = fmax(longest, computation);
        if (parallel->most_preempted_seconds > 0)
            computation -= seconds_from_ns(worker->preempted_ns);
        sum += computation;
        parallel->worker_seconds += seconds_from_ns(worker->elapsed_ns);
        parallel->operating_count += worker->operates;
        parallel->max_computation_seconds = fmax(parallel->max_computation_seconds, computation);
        parallel->elapsed_seconds =
            fmax(parallel->elapsed_seconds, seconds_from_ns(worker->elapsed_ns));
    }
    parallel->preemption_seconds = longest - parallel->max_computation_seconds;
    if (parallel->operating_count)
        parallel->mean_computation_seconds = sum / (double)parallel->operating_count;
}

void parallel_build(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct parallel *parallel = analysis->parallel = memory_zeroed(1, sizeof *parallel);
    team_init(&parallel->team, analysis);
    parallel->sites = site_list_build(profile, &parallel->team);
    array_for_each (site, &parallel->sites)
        parallel->has_untimed_calls |= site->sums.untimed_calls > 0;
    paths_init(&parallel->paths, profile, &parallel->team, &parallel->sites);
    find_preemption(parallel, profile);
    measure_workers(parallel);
    if (!parallel->operating_count)
        parallel->elapsed_seconds = seconds_from_ns(profile->run.wall_ns);
    activities_init(&parallel->activities, profile, parallel);
    parallel->traffic = traffic_between_ranks(profile);
    parallel->uneven_lines = uneven_lines_find(profile, parallel);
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

bool parallel_was_preempted(const struct parallel *parallel)
{
    return parallel->most_preempted_seconds > NOTABLE_PREEMPTED_SHARE * parallel->elapsed_seconds;
}

bool parallel_lookup(const struct parallel *parallel, const char *name, struct reading *reading)
{
    double seconds;
    bool is_elapsed = strcmp(name, "parallel_seconds") == 0;
    if (is_elapsed)
        seconds = parallel->elapsed_seconds;
    else if (strcmp(name, "mean_computation_seconds") == 0)
        seconds = parallel->mean_computation_seconds;
    else if (strcmp(name, "max_computation_seconds") == 0)
        seconds = parallel->max_computation_seconds;
    else if (strcmp(name, "preemption_seconds") == 0)
        seconds = parallel->preemption_seconds;
    else
        return false;
    *reading = reading_of(seconds, READING_KERNEL);
    reading->estimate =
        !is_elapsed && (parallel->most_preempted_seconds > 0 || parallel->has_untimed_calls);
    reading->partial = parallel->team.is_partial;
    reading->reason = parallel_why_none(parallel);
    return true;
}
