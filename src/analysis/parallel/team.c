#include "analysis/parallel/team.h"

#include "analysis/analysis.h"
#include "analysis/parallel/helper_threads.h"
#include "analysis/parallel/sites.h"
#include "base/cleanup.h"
#include "base/clock.h"

enum {
    BUSY_PERCENT = 10, // of the busiest thread's work
    MOST_RANGES_NAMED = 6,
};

static bool has_rank(const struct profile *profile, const struct profile_process *process)
{
    return process->has_rank && rank_is_plausible(profile, process->rank);
}

static int compare_workers(const void *first, const void *second, void *context)
{
    const struct profile *profile = context;
    const struct worker *a = first, *b = second;
    int pid = profile->processes.items[a->process].pid;
    // Thread ids rise from the pid on, and wrap around.
    unsigned age_a = (unsigned)profile->threads.items[a->thread].tid - (unsigned)pid;
    unsigned age_b = (unsigned)profile->threads.items[b->thread].tid - (unsigned)pid;
    int by_process = COMPARE(a->rank, b->rank) ?: COMPARE(a->process, b->process);
    return by_process ?: COMPARE(age_a, age_b) ?: COMPARE(a->thread, b->thread);
}

static void choose_workers(struct team *team, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP_FREE bool *operates = memory_zeroed(profile->threads.count, sizeof *operates);
    array_for_each (time, &profile->site_times)
        operates[time->thread] = true;
    bool ranked = false;
    array_for_each (process, &profile->processes)
        ranked |= has_rank(profile, process);
    CLEANUP_FREE bool *helps = helper_threads_find(profile);
    uint64_t busiest_ns = 0;
    for (size_t id = 1; id < profile->threads.count; id++)
        if (!helps[id])
            busiest_ns = MAX_OF(busiest_ns, times_work_ns(&analysis->threads[id].times));

    for (size_t id = 1; id < profile->threads.count; id++) {
        profile_id owner = profile->threads.items[id].process;
        const struct profile_process *process = &profile->processes.items[owner];
        const struct times *times = &analysis->threads[id].times;
        // A row for many short threads says nothing of how evenly they shared their work.
        bool is_busy = times->samples && !helps[id] && !profile->threads.items[id].stands_for &&
                       times_work_ns(times) > busiest_ns / 100 * BUSY_PERCENT;
        bool leads =
            ranked && !profile->site_times.count && profile->threads.items[id].tid == process->pid;
        if (operates[id] || ((is_busy || leads) && has_rank(profile, process) == ranked))
            *array_push(&team->workers) = (struct worker){
                .thread = (profile_id)id,
                .process = owner,
                .rank = has_rank(profile, process) ? (unsigned)process->rank : 0,
                .operates = operates[id],
            };
    }
}

// By thread id. The caller frees it.
static bool *find_region_members(const struct profile *profile)
{
    bool *members = memory_zeroed(profile->threads.count, sizeof *members);
    array_for_each (time, &profile->site_times)
        members[time->thread] |=
            (class_traits(profile->sites.items[time->site].class ?: "") & CLASS_REGION) != 0;
    return members;
}

// libgomp ends threads when a team shrinks, and starts new ones for each nested team. A thread that
// replaces one that has ended is the same worker, or each would count as idle all its absence.
static void seat_workers(struct team *team, const struct profile *profile)
{
    CLEANUP_FREE bool *in_regions = find_region_members(profile);
    CLEANUP_FREE uint64_t *free_from = memory_zeroed(team->workers.count + 1, sizeof *free_from);
    struct worker *workers = team->workers.items;
    size_t count = 0, first = 0;
    array_for_each (worker, &team->workers) {
        const struct profile_thread *thread = &profile->threads.items[worker->thread];
        first = workers[first].process == worker->process ? first : count;
        bool is_hired = in_regions[worker->thread] && first < count;
        size_t seat = is_hired ? first + 1 : count;
        while (seat < count && !(free_from[seat] && free_from[seat] <= thread->start_ns))
            seat++;
        free_from[seat] = is_hired ? thread->end_ns : 0;
        team->worker_numbers[worker->thread] = seat + 1;
        worker->number = (unsigned)(seat - first);
        if (seat == count)
            workers[count++] = *worker;
    }
    team->workers.count = count;
}

void team_init(struct team *team, const struct analysis *analysis)
{
    struct profile *profile = analysis->profile;
    *team = (struct team){
        .worker_numbers = memory_zeroed(profile->threads.count, sizeof(size_t)),
        .rank_count = 1,
        .is_partial = !profile->run.complete,
    };
    choose_workers(team, analysis);
    if (team->workers.count)
        qsort_r(team->workers.items, team->workers.count, sizeof(struct worker), compare_workers,
                profile);
    seat_workers(team, profile);
    for (size_t i = 0; i < team->workers.count; i++) {
        const struct worker *worker = &team->workers.items[i];
        team->has_threads |= worker->number > 0;
        team->has_ranks |= i && worker[-1].rank != worker->rank;
        team->is_partial |= worker->rank > (i ? worker[-1].rank + 1 : 0) ||
                            !profile->processes.items[worker->process].complete;
    }
    array_for_each (process, &profile->processes)
        if (has_rank(profile, process))
            team->rank_count = MAX_OF(team->rank_count, (size_t)process->rank + 1);
}

void team_deinit(struct team *team)
{
    array_deinit(&team->workers);
    free(team->worker_numbers);
}

void spread_add_worker(share_list *spread, size_t worker, uint64_t ns)
{
    if (!spread->count || spread->items[spread->count - 1].worker != worker)
        array_push(spread)->worker = worker;
    spread->items[spread->count - 1].ns += ns;
}

void spread_add(share_list *spread, const struct team *team, profile_id thread, uint64_t ns)
{
    if (team->worker_numbers[thread])
        spread_add_worker(spread, team->worker_numbers[thread] - 1, ns);
}

static int compare_shares(const void *first, const void *second)
{
    const struct share *a = first, *b = second;
    return COMPARE(a->worker, b->worker);
}

void spread_settle(share_list *spread)
{
    array_sort(spread, compare_shares);
    size_t kept = 0;
    array_for_each (share, spread) {
        if (kept && spread->items[kept - 1].worker == share->worker)
            spread->items[kept - 1].ns += share->ns;
        else
            spread->items[kept++] = *share;
    }
    spread->count = kept;
}

uint64_t spread_sum(const share_list *spread)
{
    uint64_t sum = 0;
    array_for_each (share, spread)
        sum += share->ns;
    return sum;
}

struct group group_of_ranks(const struct team *team)
{
    return (struct group){team, true, 0, team->workers.count};
}

struct group group_of_workers(const struct team *team)
{
    return (struct group){team, false, 0, team->workers.count};
}

struct group group_of_run(const struct team *team)
{
    return team->has_ranks ? group_of_ranks(team) : group_of_workers(team);
}

struct group group_of_process(const struct team *team, size_t worker)
{
    size_t first = worker - team->workers.items[worker].number, end = worker + 1;
    while (end < team->workers.count && team->workers.items[end].number)
        end++;
    return (struct group){team, false, first, end};
}

size_t group_size(const struct group *group)
{
    return group->of_ranks ? group->team->rank_count : group->end_worker - group->first_worker;
}

size_t member_of(const struct group *group, size_t worker)
{
    return group->of_ranks ? group->team->workers.items[worker].rank : worker - group->first_worker;
}

static int compare_members(const void *first, const void *second)
{
    return COMPARE(*(const size_t *)first, *(const size_t *)second);
}

void members_settle(member_list *members)
{
    array_sort(members, compare_members);
    size_t kept = 0;
    array_for_each (member, members)
        if (!kept || members->items[kept - 1] != *member)
            members->items[kept++] = *member;
    members->count = kept;
}

const char *members_in_words(struct arena *arena, const member_list *members)
{
    CLEANUP(name_list_deinit) name_list ranges = {0};
    size_t at = 0;
    while (at < members->count && ranges.count < MOST_RANGES_NAMED) {
        const size_t *first = &members->items[at];
        size_t length = 1;
        while (at + length < members->count && first[length] == *first + length)
            length++;
        length = length == 2 ? 1 : length;
        *array_push(&ranges) = length > 1
                                   ? arena_format(arena, "%zu-%zu", *first, first[length - 1])
                                   : arena_format(arena, "%zu", *first);
        at += length;
    }
    if (at < members->count)
        *array_push(&ranges) = arena_format(arena, "%zu more", members->count - at);
    if (ranges.count < 2)
        return name_list_join(&ranges, "", arena);
    const char *last = ranges.items[--ranges.count];
    return arena_format(arena, "%s and %s", name_list_join(&ranges, ", ", arena), last);
}

static size_t first_share_from(const share_list *spread, size_t worker)
{
    size_t low = 0, high = spread->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spread->items[middle].worker < worker)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct distribution distribution_of(const share_list *spread, const struct group *group,
                                    unsigned flags)
{
    struct distribution distribution = {.count = group_size(group)};
    double *seconds = distribution.seconds = memory_zeroed(distribution.count + 1, sizeof *seconds);
    for (size_t member = 0; member < distribution.count; member++)
        seconds[member] = NAN;
    for (size_t i = group->first_worker; i < group->end_worker; i++)
        if (!(flags & DISTRIBUTE_TAKERS_ONLY))
            seconds[member_of(group, i)] = 0;

    size_t end = first_share_from(spread, group->end_worker);
    for (size_t i = first_share_from(spread, group->first_worker); i < end; i++) {
        double *sum = &seconds[member_of(group, spread->items[i].worker)];
        double more = seconds_from_ns(spread->items[i].ns);
        *sum = isnan(*sum) || flags & DISTRIBUTE_LONGEST ? fmax(*sum, more) : *sum + more;
    }
    distribution_measure(&distribution);
    return distribution;
}

void distribution_measure(struct distribution *distribution)
{
    struct distribution result = {.seconds = distribution->seconds, .count = distribution->count};
    double sum = 0;
    for (size_t member = 0; member < result.count; member++) {
        double seconds = result.seconds[member];
        if (isnan(seconds))
            continue;
        if (!result.present || seconds < result.least) {
            result.least = seconds;
            result.least_at = member;
        }
        if (!result.present || seconds > result.most) {
            result.most = seconds;
            result.most_at = member;
        }
        sum += seconds;
        result.present++;
    }
    result.mean = result.present ? sum / (double)result.present : 0;
    *distribution = result;
}

void distribution_deinit(struct distribution *distribution)
{
    free(TAKE(distribution->seconds));
}
