// Each suspect's sampled time is compared with the mean of those who waited: by line, by call, and
// as a whole. A difference counts only if it is more than both the machine's jitter and the chance
// of sampling would explain, and the largest of the three totals is the suspect's excess. The cause
// is sought among the calls with the most excess: that which comes nearest before the wait in the
// source.
#include "analysis/parallel/excess.h"

#include "base/cleanup.h"
#include "base/map.h"

// The same work takes longer on a core whose caches or twin are in use. Many waiters average it
// out.
#define JITTER_AMONG_FEW 0.25
#define JITTER_AMONG_MANY 0.1
// A function is a likely cause if it explains this much of what the best one does.
#define LIKELY_SHARE 0.5
// An accomplice has this much of what the suspects have, and the waiters at most this much of its.
#define ACCOMPLICE_SHARE 0.2
// A suspect with less than this of the worst one's excess on a line is late for another reason.
#define STRANGER_SHARE 0.1

// Extra time on one line may be offset on another, and may be too thinly spread to show on any.
enum grain {
    GRAIN_LINE,
    GRAIN_CALL,
    GRAIN_WHOLE,
    GRAIN_COUNT,
};

struct sum {
    size_t key; // a path
    double samples;
    double cpu_seconds;
    double seconds;
};

struct sums {
    ARRAY(struct sum) all;
    struct map numbers;
    size_t members;
};

static void sums_deinit(struct sums *sums)
{
    array_deinit(&sums->all);
    map_deinit(&sums->numbers);
}

static struct path_kinds kinds_of(const struct paths *paths, const struct group *group, size_t path)
{
    return group->of_ranks ? paths->all.items[path].among_ranks
                           : paths->all.items[path].among_threads;
}

static void add_worker(struct sums *sums, const struct paths *paths, const struct group *group,
                       size_t worker, enum grain grain)
{
    array_for_each (effort, &paths->efforts[worker]) {
        struct path_kinds kinds = kinds_of(paths, group, effort->path);
        size_t keys[GRAIN_COUNT] = {kinds.line, kinds.call, 0};
        uint64_t *number = map_insert(&sums->numbers, keys[grain], NULL);
        if (!*number) {
            array_push(&sums->all)->key = keys[grain];
            *number = sums->all.count;
        }
        struct sum *sum = &sums->all.items[*number - 1];
        sum->samples += effort->samples;
        sum->cpu_seconds += effort->cpu_seconds;
        sum->seconds += effort->cpu_seconds + effort->blocked_seconds;
    }
}

double party_mean(const double *values, const enum party *parties, size_t count, enum party party)
{
    double sum = 0, members = 0;
    for (size_t member = 0; member < count; member++) {
        sum += parties[member] == party ? values[member] : 0;
        members += parties[member] == party;
    }
    return sum / members;
}

static size_t count_party(const struct group *group, const enum party *parties, enum party party)
{
    size_t count = 0;
    for (size_t member = 0; member < group_size(group); member++)
        count += parties[member] == party;
    return count;
}

static struct sums means_of(const struct paths *paths, const struct group *group,
                            const enum party *parties, enum party party, enum grain grain)
{
    struct sums sums = {.members = count_party(group, parties, party)};
    for (size_t worker = group->first_worker; worker < group->end_worker; worker++)
        if (parties[member_of(group, worker)] == party)
            add_worker(&sums, paths, group, worker, grain);
    array_for_each (sum, &sums.all) {
        sum->cpu_seconds /= (double)sums.members;
        sum->seconds /= (double)sums.members;
    }
    return sums;
}

static struct sum sum_at(const struct sums *sums, size_t key)
{
    const uint64_t *number = map_find(&sums->numbers, key);
    return number ? sums->all.items[*number - 1] : (struct sum){0};
}

// Each sum with enough samples to stand out is one more chance for the noise of sampling to do so.
static size_t count_trials(const struct profile *profile, const struct sums *own)
{
    const double fewest_samples = 5;
    size_t trials = 0;
    array_for_each (sum, &own->all)
        trials += sum->cpu_seconds >=
                  fewest_samples * sample_seconds(profile, sum->cpu_seconds, sum->samples);
    return MAX_OF(trials, 1U);
}

static double excess_over(const struct profile *profile, const struct sums *own,
                          const struct sums *usual, size_t suspects)
{
    double waiters = (double)usual->members, total = 0;
    double jitter = JITTER_AMONG_MANY + (JITTER_AMONG_FEW - JITTER_AMONG_MANY) / waiters;
    size_t tried = suspects * count_trials(profile, own);
    array_for_each (sum, &own->all) {
        struct sum mean = sum_at(usual, sum->key);
        double excess = sum->seconds - mean.seconds;
        double sample = sample_seconds(profile, sum->cpu_seconds, sum->samples);
        // Sleeps that are longer than a few samples are measured, not sampled.
        double asleep = excess - (sum->cpu_seconds - mean.cpu_seconds);
        if (excess > jitter * mean.seconds &&
            (asleep > fmax(2 * sample, excess / 2) ||
             exceeds_chance(sum->cpu_seconds, mean.cpu_seconds, sample, tried, usual->members)))
            total += excess;
    }
    return total;
}

double *excess_of_suspects(const struct profile *profile, const struct paths *paths,
                           const struct group *group, const enum party *parties)
{
    double *excess = memory_zeroed(group_size(group), sizeof *excess);
    size_t suspects = count_party(group, parties, PARTY_SUSPECT);
    for (enum grain grain = 0; grain < GRAIN_COUNT; grain++) {
        CLEANUP(sums_deinit)
        struct sums usual = means_of(paths, group, parties, PARTY_WAITER, grain);
        for (size_t worker = group->first_worker; worker < group->end_worker;) {
            size_t member = member_of(group, worker);
            CLEANUP(sums_deinit) struct sums own = {0};
            for (; worker < group->end_worker && member_of(group, worker) == member; worker++)
                if (parties[member] == PARTY_SUSPECT)
                    add_worker(&own, paths, group, worker, grain);
            excess[member] = fmax(excess[member], excess_over(profile, &own, &usual, suspects));
        }
    }
    return excess;
}

struct candidate {
    const struct sum *line; // that with the most excess
    double line_excess;
    double excess; // of all lines of the call
};

typedef ARRAY(struct candidate) candidate_list;

static candidate_list candidates_of(const struct paths *paths, const struct group *group,
                                    const struct sums *late, const struct sums *usual,
                                    const struct site *site)
{
    candidate_list candidates = {0};
    CLEANUP(map_deinit) struct map numbers = {0};
    array_for_each (sum, &late->all) {
        const struct path *path = &paths->all.items[sum->key];
        double excess = sum->seconds - sum_at(usual, sum->key).seconds;
        if (excess <= 0 || path->site == site)
            continue;
        uint64_t *number = map_insert(&numbers, kinds_of(paths, group, sum->key).call, NULL);
        if (!candidates.count || !*number) {
            array_push(&candidates);
            *number = candidates.count;
        }
        struct candidate *candidate = &candidates.items[*number - 1];
        candidate->excess += excess;
        if (excess > candidate->line_excess) {
            candidate->line = sum;
            candidate->line_excess = excess;
        }
    }
    return candidates;
}

// A profile keeps no order of events, but that of the source is a good guess. Greater is nearer,
// and 0 is not known to come before the site at all.
static double nearness(const struct paths *paths, size_t path, const struct site *site)
{
    double nearest = 0;
    for (size_t i = 1; i < paths->all.count; i++) {
        size_t depth;
        unsigned lines =
            paths->all.items[i].site == site ? paths_lines_before(paths, path, i, &depth) : 0;
        if (lines)
            nearest = fmax(nearest, (double)depth + 1.0 / (lines + 1.0));
    }
    return nearest;
}

struct cause excess_cause(const struct paths *paths, const struct group *group,
                          const enum party *parties, const struct site *site, double delay)
{
    CLEANUP(sums_deinit)
    struct sums late = means_of(paths, group, parties, PARTY_SUSPECT, GRAIN_LINE);
    CLEANUP(sums_deinit)
    struct sums usual = means_of(paths, group, parties, PARTY_WAITER, GRAIN_LINE);
    candidate_list candidates = candidates_of(paths, group, &late, &usual, site);
    double most = 0;
    array_for_each (candidate, &candidates)
        most = fmax(most, fmin(candidate->excess, delay));

    struct cause cause = {0};
    double best_nearness = -1, best_excess = 0;
    array_for_each (candidate, &candidates) {
        if (candidate->excess < LIKELY_SHARE * most)
            continue;
        double near = nearness(paths, candidate->line->key, site);
        if (near > best_nearness || (near == best_nearness && candidate->excess > best_excess)) {
            best_nearness = near;
            best_excess = candidate->excess;
            cause.path = candidate->line->key;
            cause.is_asleep = candidate->line->cpu_seconds < candidate->line->seconds / 2;
        }
    }
    array_deinit(&candidates);
    return cause;
}

// By member: the own seconds on the line or in the call of `path`. The caller frees them.
static double *seconds_at(const struct paths *paths, const struct group *group, size_t path,
                          enum grain grain, struct sum *all)
{
    struct path_kinds wanted = kinds_of(paths, group, path);
    double *seconds = memory_zeroed(group_size(group), sizeof *seconds);
    for (size_t worker = group->first_worker; worker < group->end_worker; worker++) {
        array_for_each (effort, &paths->efforts[worker]) {
            struct path_kinds kinds = kinds_of(paths, group, effort->path);
            if (grain == GRAIN_LINE ? kinds.line != wanted.line : kinds.call != wanted.call)
                continue;
            seconds[member_of(group, worker)] += effort->cpu_seconds + effort->blocked_seconds;
            all->cpu_seconds += effort->cpu_seconds;
            all->samples += effort->samples;
        }
    }
    return seconds;
}

bool *excess_find_strangers(const struct profile *profile, const struct paths *paths,
                            const struct group *group, const enum party *parties, size_t cause)
{
    size_t members = group_size(group), suspects = count_party(group, parties, PARTY_SUSPECT);
    struct sum all = {0};
    CLEANUP_FREE double *seconds = seconds_at(paths, group, cause, GRAIN_LINE, &all);
    double sample = sample_seconds(profile, all.cpu_seconds, all.samples), most = 0;
    double usual = party_mean(seconds, parties, members, PARTY_WAITER);
    for (size_t member = 0; member < members; member++)
        most = parties[member] == PARTY_SUSPECT ? fmax(most, seconds[member]) : most;
    bool *strangers = memory_zeroed(members, sizeof *strangers);
    for (size_t member = 0; member < members; member++)
        strangers[member] = seconds[member] - usual < STRANGER_SHARE * (most - usual) &&
                            exceeds_chance(most, seconds[member], sample, suspects, 1);
    return strangers;
}

void excess_find_accomplices(const struct profile *profile, const struct paths *paths,
                             const struct group *group, enum party *parties, size_t cause)
{
    size_t members = group_size(group);
    struct sum all = {0};
    CLEANUP_FREE double *seconds = seconds_at(paths, group, cause, GRAIN_CALL, &all);
    size_t waiters = count_party(group, parties, PARTY_WAITER);
    double sample = sample_seconds(profile, all.cpu_seconds, all.samples);
    double usual = party_mean(seconds, parties, members, PARTY_WAITER);
    double late = party_mean(seconds, parties, members, PARTY_SUSPECT);
    for (size_t member = 0; member < members; member++) {
        double own = seconds[member];
        if (own <= late * ACCOMPLICE_SHARE || usual >= own * ACCOMPLICE_SHARE)
            continue;
        // One that had more of a CPU than the suspects has waited in spite of the same extra work.
        if (parties[member] == PARTY_CLEARED ||
            (own > late * LIKELY_SHARE && exceeds_chance(own, usual, sample, members, waiters)))
            parties[member] = PARTY_SUSPECT;
    }
}
