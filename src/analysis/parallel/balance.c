#include "analysis/parallel/balance.h"

#include "analysis/parallel/parallel.h"
#include "analysis/parallel/partners.h"
#include "base/cleanup.h"
#include "base/map.h"

#define LEAST_SHARE_OF_RUN 0.001
#define LEAST_SHARE_OF_LINE 0.05

struct line_search {
    const struct profile *profile;
    const struct parallel *parallel;
    double sample_seconds; // of the line of computation that is being examined
    uneven_line_list lines;
};

bool uneven_line_waits(const struct uneven_line *line)
{
    return line->site && line->site->traits & CLASS_WAITS;
}

static bool has_none_of(const struct distribution *distribution, const struct group *group,
                        const share_list *spread)
{
    array_for_each (share, spread)
        if (!isnan(distribution->seconds[member_of(group, share->worker)]))
            return false;
    return true;
}

struct distribution site_distribution(const struct parallel *parallel, const struct site *site,
                                      const struct group *group)
{
    const unsigned flags = DISTRIBUTE_LONGEST | DISTRIBUTE_TAKERS_ONLY;
    struct distribution result = distribution_of(&site->steady_spread, group, flags);
    if (!group->of_ranks || !(site->traits & CLASS_COLLECTIVE))
        return result;
    // The line with the most time stands for them all, and sites are in that order.
    const struct site *end = parallel->sites.items + parallel->sites.count;
    for (const struct site *other = site + 1; other < end && result.present < result.count;
         other++) {
        if (strcmp(other->operation, site->operation) != 0 ||
            !has_none_of(&result, group, &other->spread))
            continue;
        CLEANUP(distribution_deinit)
        struct distribution more = distribution_of(&other->steady_spread, group, flags);
        for (size_t member = 0; member < result.count; member++)
            result.seconds[member] = fmax(result.seconds[member], more.seconds[member]);
        distribution_measure(&result);
    }
    return result;
}

// 0 if the differences are slight, or may be those of sampling.
static double gain_of(const struct line_search *search, const struct uneven_line *line,
                      const struct distribution *times)
{
    double gain = uneven_line_waits(line) ? times->mean - times->least : times->most - times->mean;
    if (times->present < 2 || gain < LEAST_SHARE_OF_RUN * search->parallel->elapsed_seconds ||
        gain < LEAST_SHARE_OF_LINE * times->mean)
        return 0;
    size_t others = times->present - 1;
    double of_others = times->mean - gain / (double)others;
    if (!line->site &&
        !exceeds_chance(times->most, of_others, search->sample_seconds, times->present, others))
        return 0;
    return gain;
}

static void flag_longest(struct uneven_line *line)
{
    const struct distribution *times = &line->distribution;
    for (size_t member = 0; member < times->count; member++)
        if (times->seconds[member] > (times->most + times->mean) / 2)
            *array_push(&line->late) = member;
}

static void flag_last(struct uneven_line *line, const struct distribution *waits)
{
    if (waits->most - waits->least < (line->distribution.most - line->distribution.least) / 4)
        return;
    for (size_t member = 0; member < waits->count; member++)
        if (waits->seconds[member] < (waits->least + waits->mean) / 2)
            *array_push(&line->late) = member;
}

static void flag_late(const struct parallel *parallel, struct uneven_line *line)
{
    if (!uneven_line_waits(line)) {
        flag_longest(line);
    } else if (site_holds_all_back(line->site) && line->group.of_ranks) {
        CLEANUP(distribution_list_deinit)
        distribution_list parts = partners_divide(parallel, line->site, &line->distribution, 0);
        array_for_each (waits, &parts)
            flag_last(line, waits);
        members_settle(&line->late);
    } else if (site_holds_all_back(line->site)) {
        flag_last(line, &line->distribution);
    }
}

// Gives the gain, and keeps the distribution in the line if it has more than `*best`.
static double try_group(const struct line_search *search, struct uneven_line *line,
                        const share_list *spread, struct group group, double *best)
{
    struct distribution times = line->site ? site_distribution(search->parallel, line->site, &group)
                                           : distribution_of(spread, &group, DISTRIBUTE_LONGEST);
    double gain = gain_of(search, line, &times);
    if (gain <= *best) {
        distribution_deinit(&times);
        return gain;
    }
    distribution_deinit(&line->distribution);
    line->distribution = times;
    line->group = group;
    *best = gain;
    return gain;
}

static void examine(struct line_search *search, struct uneven_line line, const share_list *spread,
                    bool among_threads)
{
    const struct team *team = &search->parallel->team;
    double best = 0;
    if (!among_threads)
        line.gain_seconds = try_group(search, &line, spread, group_of_ranks(team), &best);
    size_t end_worker = 0;
    array_for_each (share, spread) {
        if (!among_threads || share->worker < end_worker)
            continue;
        struct group group = group_of_process(team, share->worker);
        end_worker = group.end_worker;
        if (group_size(&group) > 1)
            line.gain_seconds +=
                try_group(search, &line, spread, group, &best) / (double)team->rank_count;
    }
    if (best > 0) {
        flag_late(search->parallel, &line);
        *array_push(&search->lines) = line;
    }
}

struct computing_line {
    const struct path *path;
    double cpu_seconds;
    double samples;
    share_list spread;
};

static void examine_computation(struct line_search *search)
{
    const struct parallel *parallel = search->parallel;
    const struct team *team = &parallel->team;
    ARRAY(struct computing_line) lines = {0};
    CLEANUP(map_deinit) struct map numbers = {0};
    for (size_t worker = 0; worker < team->workers.count; worker++) {
        array_for_each (effort, &parallel->paths.efforts[worker]) {
            const struct path *path = &parallel->paths.all.items[effort->path];
            if (path->site)
                continue;
            uint64_t *number =
                map_insert(&numbers, line_key(path->function, path->file, path->line), NULL);
            if (!lines.count || !*number) {
                array_push(&lines)->path = path;
                *number = lines.count;
            }
            lines.items[*number - 1].cpu_seconds += effort->cpu_seconds;
            lines.items[*number - 1].samples += effort->samples;
            spread_add_worker(
                &lines.items[*number - 1].spread, worker,
                ns_from_double((effort->cpu_seconds + effort->blocked_seconds) * 1e9));
        }
    }
    array_for_each (line, &lines) {
        const struct uneven_line blank = {
            .function = line->path->function, .file = line->path->file, .line = line->path->line};
        search->sample_seconds = sample_seconds(search->profile, line->cpu_seconds, line->samples);
        if (team->has_ranks)
            examine(search, blank, &line->spread, false);
        if (team->has_threads)
            examine(search, blank, &line->spread, true);
        array_deinit(&line->spread);
    }
    array_deinit(&lines);
}

static int compare_lines(const void *first, const void *second)
{
    const struct uneven_line *a = first, *b = second;
    int by_place = COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
    return COMPARE(b->gain_seconds, a->gain_seconds) ?: by_place;
}

uneven_line_list uneven_lines_find(const struct profile *profile, const struct parallel *parallel)
{
    struct line_search search = {.profile = profile, .parallel = parallel};
    array_for_each (site, &parallel->sites) {
        const struct uneven_line blank = {
            .site = site, .function = site->function, .file = site->file, .line = site->line};
        if (!(site->traits & (CLASS_STARTUP | CLASS_REGION)))
            examine(&search, blank, &site->spread, site->among_threads);
    }
    examine_computation(&search);
    array_sort(&search.lines, compare_lines);
    return search.lines;
}

static bool blames_at(const struct finding *finding, const struct uneven_line *line)
{
    const struct group *group = &line->group;
    if (!finding->is_of_operation || line_key(finding->function, finding->file, finding->line) !=
                                         line_key(line->function, line->file, line->line))
        return false;
    if (group->of_ranks)
        return !finding->threads.count;
    bool has_rank = !finding->ranks.count;
    array_for_each (rank, &finding->ranks)
        has_rank |= (unsigned)*rank == group->team->workers.items[group->first_worker].rank;
    return has_rank;
}

void uneven_lines_take_blame(uneven_line_list *lines, const finding_list *findings)
{
    array_for_each (line, lines) {
        member_list late = {0};
        array_for_each (finding, findings) {
            bool names_the_late = strcmp(finding->kind, "all_to_all") != 0;
            if (!names_the_late || !uneven_line_waits(line) || !blames_at(finding, line))
                continue;
            const int *members =
                line->group.of_ranks ? finding->ranks.items : finding->threads.items;
            size_t count = line->group.of_ranks ? finding->ranks.count : finding->threads.count;
            for (size_t i = 0; i < count; i++)
                if ((size_t)members[i] < line->distribution.count)
                    *array_push(&late) = (size_t)members[i];
        }
        if (!late.count)
            continue;
        members_settle(&late);
        array_deinit(&line->late);
        line->late = late;
    }
}

void uneven_lines_deinit(uneven_line_list *lines)
{
    array_for_each (line, lines) {
        distribution_deinit(&line->distribution);
        array_deinit(&line->late);
    }
    array_deinit(lines);
}
