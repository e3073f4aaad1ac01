// Each line at which ranks wait is judged among each set of partners (partners.h), and each at
// which threads wait unevenly among those of each process; lateness.c says who was late and why. A
// line's verdicts with one cause are added up into one finding, which for threads is worded from
// the worst process. If no single line shows a late rank, each rank's waits are summed, and judged
// once more as a whole.
#include "analysis/parallel/imbalance.h"

#include "analysis/analysis.h"
#include "analysis/parallel/lateness.h"
#include "analysis/parallel/partners.h"
#include "base/cleanup.h"
#include "base/clock.h"

// Of the run's wall time, and in all, that would be won.
#define LEAST_SHARE 0.03
#define LEAST_SHARE_OF_ALL_WAITS 0.1
#define LEAST_SECONDS 0.005

// What all groups have to say of one cause of one line's waits.
struct verdict {
    const struct site *site;
    bool is_of_all_waits; // the site merely stands for them
    double seconds;
    struct group group;
    struct lateness lateness; // of all ranks, or of the worst process's threads
    member_list ranks;
};

typedef ARRAY(struct verdict) verdict_list;

static double least_wait(const struct parallel *parallel, double share)
{
    return fmax(share * parallel->elapsed_seconds, LEAST_SECONDS);
}

// Processes differ by chance in which line of a function has most of their threads' samples.
static struct verdict *verdict_for(verdict_list *verdicts, const struct blame_search *search,
                                   const struct site *site, const struct lateness *lateness)
{
    const struct path *paths = search->parallel->paths.all.items, *cause = &paths[lateness->cause];
    array_for_each (verdict, verdicts) {
        const struct path *known = &paths[verdict->lateness.cause];
        bool of_other_process = verdict->group.first_worker != search->group.first_worker;
        if (verdict->site == site && known->function == cause->function &&
            (of_other_process || known->line == cause->line))
            return verdict;
    }
    struct verdict *verdict = array_push(verdicts);
    *verdict = (struct verdict){.site = site, .group = search->group, .lateness = *lateness};
    verdict->lateness.late = (member_list){0};
    verdict->lateness.seconds = verdict->lateness.wait_seconds = 0;
    verdict->lateness.waiters = 0;
    return verdict;
}

static void add_ranks(struct verdict *verdict, const struct lateness *lateness)
{
    struct lateness *sum = &verdict->lateness;
    array_for_each (member, &lateness->late)
        *array_push(&sum->late) = *array_push(&verdict->ranks) = *member;
    members_settle(&sum->late);
    sum->wait_seconds = (sum->wait_seconds * (double)sum->waiters +
                         lateness->wait_seconds * (double)lateness->waiters) /
                        (double)(sum->waiters + lateness->waiters);
    sum->waiters += lateness->waiters;
}

static void add_threads(struct verdict *verdict, const struct group *group,
                        struct lateness *lateness)
{
    if (group->team->has_ranks)
        *array_push(&verdict->ranks) = group->team->workers.items[group->first_worker].rank;
    if (lateness->seconds <= verdict->lateness.seconds)
        return;
    struct lateness lesser = verdict->lateness;
    verdict->group = *group;
    verdict->lateness = *lateness;
    *lateness = lesser;
}

static void judge(verdict_list *verdicts, struct blame_search *search, const struct site *site,
                  const struct distribution *waits, double least)
{
    if (waits->mean - waits->least < least)
        return;
    lateness_list list = blame_search_explain(search, site, waits);
    array_for_each (lateness, &list) {
        if (lateness->wait_seconds >= least) {
            struct verdict *verdict = verdict_for(verdicts, search, site, lateness);
            verdict->seconds += lateness->seconds;
            if (search->group.of_ranks)
                add_ranks(verdict, lateness);
            else
                add_threads(verdict, &search->group, lateness);
            members_settle(&verdict->ranks);
        }
        array_deinit(&lateness->late);
    }
    array_deinit(&list);
}

static void judge_partners(verdict_list *verdicts, struct blame_search *search,
                           const struct site *site)
{
    double least = least_wait(search->parallel, LEAST_SHARE);
    if (seconds_from_ns(site->sums.ns) < least)
        return;
    CLEANUP(distribution_deinit)
    struct distribution waits = site_distribution(search->parallel, site, &search->group);
    CLEANUP(distribution_list_deinit)
    distribution_list parts = partners_divide(search->parallel, site, &waits, least);
    array_for_each (part, &parts)
        judge(verdicts, search, site, part, least);
}

// A line with messages may be even among those who call on it, or have only one such, and yet they
// wait for ranks that call elsewhere. Those lines come after the uneven ones.
static void judge_ranks(const struct analysis *analysis, verdict_list *verdicts)
{
    const struct parallel *parallel = analysis->parallel;
    CLEANUP(blame_search_deinit) struct blame_search search;
    blame_search_init(&search, analysis, group_of_ranks(&parallel->team));
    CLEANUP_FREE bool *judged = memory_zeroed(parallel->sites.count + 1, sizeof *judged);
    array_for_each (line, &parallel->uneven_lines) {
        if (uneven_line_waits(line) && line->group.of_ranks) {
            judge_partners(verdicts, &search, line->site);
            judged[line->site - parallel->sites.items] = true;
        }
    }
    array_for_each (site, &parallel->sites)
        if (site->traits == CLASS_WAITS && !site->among_threads &&
            !judged[site - parallel->sites.items])
            judge_partners(verdicts, &search, site);
}

static void judge_threads(const struct analysis *analysis, verdict_list *verdicts,
                          struct group group)
{
    CLEANUP(blame_search_deinit) struct blame_search search;
    blame_search_init(&search, analysis, group);
    array_for_each (line, &analysis->parallel->uneven_lines) {
        if (!uneven_line_waits(line) || line->group.of_ranks)
            continue;
        CLEANUP(distribution_deinit)
        struct distribution waits = site_distribution(analysis->parallel, line->site, &group);
        judge(verdicts, &search, line->site, &waits, least_wait(analysis->parallel, LEAST_SHARE));
    }
}

// Where ranks wait longest for each other. Those that are done early wait at the runtime's end.
static const struct site *longest_wait(const struct parallel *parallel, double seconds_at_end)
{
    const struct site *wait = NULL, *end = NULL;
    array_for_each (site, &parallel->sites) {
        if (!wait && site->traits & CLASS_WAITS && !site->among_threads)
            wait = site;
        if (!end && site->traits & CLASS_STARTUP && strcasestr(site->operation, "finalize"))
            end = site;
    }
    return end && (!wait || seconds_from_ns(wait->sums.ns) < seconds_at_end) ? end : wait;
}

// A late rank may never call what the others wait in, or their waits may be spread over many lines.
static void judge_all_waits(const struct analysis *analysis, verdict_list *verdicts)
{
    const struct parallel *parallel = analysis->parallel;
    share_list waiting = {0};
    double seconds_at_end = 0;
    for (size_t i = 0; i < parallel->team.workers.count; i++) {
        const struct worker *worker = &parallel->team.workers.items[i];
        if (!worker->operates || worker->number ||
            !analysis->profile->processes.items[worker->process].complete)
            continue;
        double at_end = parallel->elapsed_seconds - seconds_from_ns(worker->elapsed_ns);
        spread_add_worker(&waiting, i, worker->steady_waiting_ns + ns_from_double(at_end * 1e9));
        seconds_at_end += at_end;
    }
    CLEANUP(blame_search_deinit) struct blame_search search;
    blame_search_init(&search, analysis, group_of_ranks(&parallel->team));
    CLEANUP(distribution_deinit)
    struct distribution waits =
        distribution_of(&waiting, &search.group, DISTRIBUTE_LONGEST | DISTRIBUTE_TAKERS_ONLY);
    array_deinit(&waiting);
    const struct site *site = longest_wait(parallel, seconds_at_end);
    if (site)
        judge(verdicts, &search, site, &waits, least_wait(parallel, LEAST_SHARE_OF_ALL_WAITS));
    array_for_each (verdict, verdicts)
        verdict->is_of_all_waits = true;
}

static const char *who_is_late(struct arena *arena, const struct verdict *verdict)
{
    const struct group *group = &verdict->group;
    const member_list *late = &verdict->lateness.late;
    const char *of_rank = "";
    if (!group->of_ranks && verdict->ranks.count)
        of_rank = arena_format(arena, " of rank %u",
                               group->team->workers.items[group->first_worker].rank);
    return arena_format(arena, "%s%s %s%s %s", group->of_ranks ? "rank" : "thread",
                        late->count > 1 ? "s" : "", members_in_words(arena, late), of_rank,
                        late->count > 1 ? "are" : "is");
}

static const char *why_late(struct analysis *analysis, const struct lateness *lateness)
{
    const struct path *cause = &analysis->parallel->paths.all.items[lateness->cause];
    if (!lateness->cause)
        return "";
    const char *name = cause->site ? cause->site->operation
                                   : analysis->profile->functions.items[cause->function].name;
    return arena_format(
        &analysis->arena, "; %s the difference %sin %s",
        lateness->late.count > 1 ? "they spend" : "it spends",
        lateness->cause_is_asleep && !cause->site ? "asleep or in I/O " : "",
        code_in_words(&analysis->arena, analysis->profile, name, cause->file, cause->line));
}

static const char *evidence_of(struct analysis *analysis, const struct verdict *verdict,
                               const char *operation)
{
    struct arena *arena = &analysis->arena;
    const struct lateness *lateness = &verdict->lateness;
    size_t others = lateness->waiters;
    const char *waiters =
        others > 1 ? arena_format(arena, "%zu others wait", others) : "the other waits";
    size_t more_ranks = verdict->group.of_ranks ? 0 : MAX_OF(verdict->ranks.count, 1) - 1;
    if (verdict->is_of_all_waits)
        operation = arena_format(arena, "calls such as %s", operation);
    return arena_format(arena, "%s late for %s, where %s %.*f s%s%s%s", who_is_late(arena, verdict),
                        operation, waiters, lateness->wait_seconds < 1 ? 3 : 1,
                        lateness->wait_seconds, others > 1 ? " each" : "",
                        more_ranks ? arena_format(arena, " (likewise in %zu more rank%s)",
                                                  more_ranks, more_ranks > 1 ? "s" : "")
                                   : "",
                        why_late(analysis, lateness));
}

static const char *advice_for(const struct verdict *verdict)
{
    if (!verdict->lateness.cause)
        return "Run again with sampling on, to see where the late ones spend the time.";
    if (verdict->lateness.cause_is_asleep)
        return "Share that I/O or waiting out, overlap it with the others' work, or move it off "
               "the path to this call.";
    if (verdict->group.of_ranks)
        return "Share that work out more evenly, or give the others something to do first, with a "
               "non-blocking call.";
    return "Share that work out more evenly: try schedule(dynamic) or schedule(guided), or tasks.";
}

static void add_finding(struct analysis *analysis, const struct verdict *verdict)
{
    const struct site *site = verdict->site;
    const struct path *cause = &analysis->parallel->paths.all.items[verdict->lateness.cause];
    const char *located =
        code_in_words(&analysis->arena, analysis->profile, site->operation, site->file, site->line);
    struct finding finding = {
        .kind = "load_imbalance",
        .headline = "Load imbalance",
        .evidence = evidence_of(analysis, verdict, site->operation),
        .message = arena_format(&analysis->arena, "Load imbalance: %s.",
                                evidence_of(analysis, verdict, located)),
        .advice = advice_for(verdict),
        .function = site->function,
        .file = site->file,
        .line = site->line,
        .cause_function = cause->function,
        .cause_file = cause->file,
        .cause_line = cause->line,
        .seconds = verdict->seconds,
        .is_of_operation = true,
    };
    array_for_each (rank, &verdict->ranks)
        *array_push(&finding.ranks) = (int)*rank;
    if (!verdict->group.of_ranks)
        array_for_each (member, &verdict->lateness.late)
            *array_push(&finding.threads) = (int)*member;
    *array_push(&analysis->findings) = finding;
}

void imbalance_find(struct analysis *analysis)
{
    const struct team *team = &analysis->parallel->team;
    verdict_list verdicts = {0};
    if (team->has_ranks)
        judge_ranks(analysis, &verdicts);
    if (team->has_ranks && !verdicts.count)
        judge_all_waits(analysis, &verdicts);
    for (size_t worker = 0; worker < team->workers.count; worker++)
        if (team->workers.items[worker].number == 1)
            judge_threads(analysis, &verdicts, group_of_process(team, worker));

    array_for_each (verdict, &verdicts) {
        add_finding(analysis, verdict);
        array_deinit(&verdict->lateness.late);
        array_deinit(&verdict->ranks);
    }
    array_deinit(&verdicts);
}
