// The waits at one line divide a group into waiters and suspects. A suspect stays one if its excess
// of own time (excess.c) explains a fair part of how much less it waited. Excess that has explained
// one line's waits is set aside, so that it is not blamed again at the next. Others that have much
// time in the cause that was found are then named too.
#include "analysis/parallel/lateness.h"

#include "analysis/analysis.h"
#include "analysis/parallel/excess.h"
#include "base/cleanup.h"
#include "base/clock.h"

// A member counts if it has this much of what the worst has, and explains this much of its own.
#define TELLING_SHARE 0.25
// With few or no samples to bear them out, the times must speak more clearly.
#define TELLING_SHARE_UNSAMPLED 0.5

void blame_search_init(struct blame_search *search, const struct analysis *analysis,
                       struct group group)
{
    *search = (struct blame_search){
        .profile = analysis->profile,
        .parallel = analysis->parallel,
        .group = group,
        .has_samples = !analysis_why_no_times(analysis),
        .explained = memory_zeroed(group_size(&group), sizeof(double)),
    };
}

void blame_search_deinit(struct blame_search *search)
{
    free(search->explained);
}

// Gives the wait of those who were not late.
static double take_sides(const struct distribution *waits, double share, enum party *parties)
{
    for (size_t member = 0; member < waits->count; member++)
        parties[member] = waits->seconds[member] >= waits->mean ? PARTY_WAITER : PARTY_NONE;
    double usual = party_mean(waits->seconds, parties, waits->count, PARTY_WAITER);
    for (size_t member = 0; member < waits->count; member++)
        if (waits->seconds[member] < waits->mean)
            parties[member] = usual - waits->seconds[member] >= share * (usual - waits->least)
                                  ? PARTY_SUSPECT
                                  : PARTY_WAITER;
    return usual;
}

// By member: the seconds outside waiting operations, as measured and as sampled.
struct busy_times {
    double *measured;
    double *sampled;
};

static struct busy_times busy_times_of(const struct blame_search *search)
{
    const struct group *group = &search->group;
    struct busy_times busy = {memory_zeroed(group_size(group), sizeof(double)),
                              memory_zeroed(group_size(group), sizeof(double))};
    for (size_t i = group->first_worker; i < group->end_worker; i++) {
        const struct worker *worker = &group->team->workers.items[i];
        size_t member = member_of(group, i);
        if (!worker->operates)
            continue;
        busy.measured[member] +=
            seconds_from_ns(worker->elapsed_ns - worker->waiting_ns - worker->idle_ns);
        array_for_each (effort, &search->parallel->paths.efforts[i])
            busy.sampled[member] += effort->cpu_seconds + effort->blocked_seconds;
    }
    return busy;
}

static void busy_times_deinit(struct busy_times *busy)
{
    free(busy->measured);
    free(busy->sampled);
}

// Clears the suspects whose own time does not explain why they waited less.
static void judge_suspects(struct blame_search *search, const struct distribution *waits,
                           double usual, enum party *parties)
{
    CLEANUP(busy_times_deinit) struct busy_times busy = busy_times_of(search);
    CLEANUP_FREE double *excess =
        excess_of_suspects(search->profile, &search->parallel->paths, &search->group, parties);
    double usually_busy = party_mean(busy.measured, parties, waits->count, PARTY_WAITER);
    double most = 0;
    for (size_t member = 0; member < waits->count; member++) {
        double stretch = busy.measured[member] / busy.sampled[member];
        if (!search->has_samples)
            excess[member] = busy.measured[member] - usually_busy;
        else if (stretch < 1) // the rest was sampled before start-up or after the end
            excess[member] -= busy.sampled[member] - busy.measured[member];
        excess[member] -= search->explained[member];
        // Preemption lengthens extra work as it does all other.
        stretch = isfinite(stretch) && stretch > 1 ? stretch : 1;
        double delay = usual - waits->seconds[member];
        if (parties[member] != PARTY_SUSPECT)
            continue;
        if (excess[member] * stretch < TELLING_SHARE * delay)
            parties[member] = delay >= TELLING_SHARE_UNSAMPLED * (usual - waits->least)
                                  ? PARTY_CLEARED
                                  : PARTY_NONE;
        else
            most = fmax(most, excess[member] = fmin(excess[member], delay));
    }
    for (size_t member = 0; member < waits->count; member++) {
        if (parties[member] == PARTY_SUSPECT && excess[member] < TELLING_SHARE * most)
            parties[member] = PARTY_NONE;
        if (parties[member] == PARTY_SUSPECT)
            search->explained[member] += excess[member];
    }
}

struct lateness blame_search_explain(struct blame_search *search, const struct site *site,
                                     const struct distribution *waits)
{
    struct lateness result = {0};
    if (!search->has_samples && !(site->traits & CLASS_COLLECTIVE))
        return result;
    CLEANUP_FREE enum party *parties = memory_zeroed(waits->count, sizeof *parties);
    double usual =
        take_sides(waits, search->has_samples ? TELLING_SHARE : TELLING_SHARE_UNSAMPLED, parties);
    judge_suspects(search, waits, usual, parties);
    double delay = usual - party_mean(waits->seconds, parties, waits->count, PARTY_SUSPECT);
    if (isnan(delay))
        return result;
    const struct paths *paths = &search->parallel->paths;
    struct cause cause = excess_cause(paths, &search->group, parties, site, delay);
    if (cause.path)
        excess_find_accomplices(search->profile, paths, &search->group, parties, cause.path);
    result.cause = cause.path;
    result.cause_is_asleep = cause.is_asleep;

    for (size_t member = 0; member < waits->count; member++)
        if (parties[member] == PARTY_SUSPECT)
            *array_push(&result.late) = member;
    double of_late = party_mean(waits->seconds, parties, waits->count, PARTY_SUSPECT);
    result.wait_seconds = (waits->mean - of_late) * (double)waits->present /
                          (double)(waits->present - result.late.count);
    return result;
}
