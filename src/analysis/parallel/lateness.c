// The waits at one line divide a group into waiters and suspects. A suspect stays one if its excess
// of own time (excess.c) explains a fair part of how much less it waited. Excess that has explained
// one line's waits is set aside, so that it is not blamed again at the next. Others that have much
// time in the cause that was found are then named too. Suspects that have none there get a cause of
// their own.
#include "analysis/parallel/lateness.h"

#include "analysis/analysis.h"
#include "analysis/parallel/excess.h"
#include "base/cleanup.h"
#include "base/clock.h"

// A member counts if it has this much of what the worst has, and explains this much of its own.
#define TELLING_SHARE 0.25
// With few or no samples to bear them out, the times must speak more clearly.
#define TELLING_SHARE_UNSAMPLED 0.5

enum {
    MOST_CAUSES = 8 // of one line's waits
};

void blame_search_init(struct blame_search *search, const struct analysis *analysis,
                       struct group group)
{
    *search = (struct blame_search){
        .profile = analysis->profile,
        .parallel = analysis->parallel,
        .group = group,
        .has_samples = !analysis_why_no_times(analysis),
        .explained = memory_zeroed(group_size(&group), sizeof(double)),
        .has_waited = memory_zeroed(group_size(&group), sizeof(bool)),
    };
}

void blame_search_deinit(struct blame_search *search)
{
    free(search->explained);
    free(search->has_waited);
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
    bool waited_before = false;
    for (size_t member = 0; member < waits->count; member++)
        waited_before |= parties[member] == PARTY_WAITER && search->has_waited[member];
    for (size_t member = 0; member < waits->count; member++) {
        double stretch = busy.measured[member] / busy.sampled[member];
        if (!search->has_samples)
            excess[member] = busy.measured[member] - usually_busy;
        else if (stretch < 1) // the rest was sampled before start-up or after the end
            excess[member] -= busy.sampled[member] - busy.measured[member];
        excess[member] -= waited_before ? search->explained[member] : 0;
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
        search->has_waited[member] |= most > 0 && parties[member] == PARTY_WAITER;
    }
}

static struct cause cause_of(const struct blame_search *search, const struct site *site,
                             const struct distribution *waits, const enum party *parties)
{
    double delay = party_mean(waits->seconds, parties, waits->count, PARTY_WAITER) -
                   party_mean(waits->seconds, parties, waits->count, PARTY_SUSPECT);
    return excess_cause(&search->parallel->paths, &search->group, parties, site, delay);
}

// Moves the suspects who are late for another reason than `cause` to `others`, and gives their
// cause. Those who merely differ in where their time lies within the same work stay together.
static struct cause set_apart(const struct blame_search *search, const struct site *site,
                              const struct distribution *waits, struct cause cause,
                              enum party *parties, enum party *others)
{
    const struct paths *paths = &search->parallel->paths;
    CLEANUP_FREE bool *strangers =
        excess_find_strangers(search->profile, paths, &search->group, parties, cause.path);
    bool any = false;
    for (size_t member = 0; member < waits->count; member++) {
        bool moves = parties[member] == PARTY_SUSPECT && strangers[member];
        others[member] = moves || parties[member] == PARTY_WAITER ? parties[member] : PARTY_NONE;
        any |= moves;
    }
    struct cause other = any ? cause_of(search, site, waits, others) : (struct cause){0};
    if (!other.path)
        return other;
    CLEANUP_FREE bool *innocent =
        excess_find_strangers(search->profile, paths, &search->group, others, other.path);
    for (size_t member = 0; member < waits->count; member++)
        if (parties[member] == PARTY_SUSPECT && !strangers[member] && !innocent[member])
            return (struct cause){0};
    for (size_t member = 0; member < waits->count; member++)
        if (others[member] == PARTY_SUSPECT)
            parties[member] = PARTY_NONE;
    return other;
}

// Leaves all who are late for any of the causes as the suspects.
static lateness_list divide_by_cause(const struct blame_search *search, const struct site *site,
                                     const struct distribution *waits, enum party *parties)
{
    lateness_list list = {0};
    size_t size = waits->count * sizeof *parties;
    CLEANUP_FREE enum party *these = memcpy(memory_zeroed(1, size), parties, size);
    CLEANUP_FREE enum party *others = memory_zeroed(1, size);
    struct cause cause = cause_of(search, site, waits, these);
    do {
        struct cause next = cause.path && list.count + 1 < MOST_CAUSES
                                ? set_apart(search, site, waits, cause, these, others)
                                : (struct cause){0};
        if (cause.path && !next.path && !list.count)
            excess_find_accomplices(search->profile, &search->parallel->paths, &search->group,
                                    these, cause.path);
        struct lateness *lateness = array_push(&list);
        *lateness = (struct lateness){.cause = cause.path, .cause_is_asleep = cause.is_asleep};
        for (size_t member = 0; member < waits->count; member++) {
            if (these[member] == PARTY_SUSPECT && !isnan(waits->seconds[member])) {
                *array_push(&lateness->late) = member;
                parties[member] = PARTY_SUSPECT;
            }
        }
        memcpy(these, others, size);
        cause = next;
    } while (cause.path);
    return list;
}

// The causes share the waits in proportion to their delays. A partner that never called on the line
// has a wait of 0, and is no waiter.
static void share_waits(lateness_list *list, const struct distribution *waits,
                        const enum party *parties)
{
    double waited = 0, delays = 0, longest = 0;
    size_t waiters = 0;
    for (size_t member = 0; member < waits->count; member++) {
        if (parties[member] != PARTY_SUSPECT && waits->seconds[member] > 0) {
            waited += waits->seconds[member];
            waiters++;
        }
    }
    array_for_each (lateness, list) {
        double own = 0;
        array_for_each (member, &lateness->late)
            own += waits->seconds[*member] / (double)lateness->late.count;
        lateness->waiters = waiters;
        lateness->wait_seconds = fmax(waited / (double)waiters - own, 0);
        delays += lateness->wait_seconds;
        longest = fmax(longest, lateness->wait_seconds);
    }
    array_for_each (lateness, list)
        lateness->seconds =
            delays > 0 ? longest * (double)waiters * lateness->wait_seconds / delays : 0;
}

lateness_list blame_search_explain(struct blame_search *search, const struct site *site,
                                   const struct distribution *waits)
{
    if (!search->has_samples && !(site->traits & CLASS_COLLECTIVE))
        return (lateness_list){0};
    CLEANUP_FREE enum party *parties = memory_zeroed(waits->count, sizeof *parties);
    double usual =
        take_sides(waits, search->has_samples ? TELLING_SHARE : TELLING_SHARE_UNSAMPLED, parties);
    judge_suspects(search, waits, usual, parties);
    if (isnan(usual - party_mean(waits->seconds, parties, waits->count, PARTY_SUSPECT)))
        return (lateness_list){0};
    lateness_list list = divide_by_cause(search, site, waits, parties);
    share_waits(&list, waits, parties);
    return list;
}
