// Each line at which waits are uneven is judged among the ranks, and among the threads of each
// process; lateness.c says who was late and why. A line's verdicts are added up into one finding,
// which is worded from its worst group. If no single line shows a late rank, each rank's waits are
// summed, and judged once more as a whole.
#include "analysis/parallel/imbalance.h"

#include "analysis/analysis.h"
#include "analysis/parallel/lateness.h"
#include "base/cleanup.h"
#include "base/clock.h"

// Of the run's wall time, and in all, that would be won.
#define LEAST_SHARE 0.03
#define LEAST_SHARE_OF_ALL_WAITS 0.1
#define LEAST_SECONDS 0.005

// What all groups have to say of one line, which is told by the worst of them.
struct verdict {
    const struct site *site;
    struct uneven_line *line; // NULL in a verdict on all waits together
    double seconds;
    double worst_seconds;
    struct group group;
    size_t present;
    struct lateness lateness;
    member_list ranks;
};

typedef ARRAY(struct verdict) verdict_list;

static void judge(struct verdict *verdict, struct blame_search *search,
                  const struct distribution *waits)
{
    const struct group *group = &search->group;
    double least = (verdict->line ? LEAST_SHARE : LEAST_SHARE_OF_ALL_WAITS) *
                   search->parallel->elapsed_seconds;
    least = fmax(least, LEAST_SECONDS);
    if (waits->mean - waits->least < least)
        return;
    struct lateness lateness = blame_search_explain(search, verdict->site, waits);
    if (lateness.wait_seconds < least) {
        array_deinit(&lateness.late);
        return;
    }
    double seconds = lateness.wait_seconds * (double)(waits->present - lateness.late.count);
    verdict->seconds += seconds;
    size_t rank = group->team->workers.items[group->first_worker].rank;
    if (group->of_ranks)
        array_for_each (member, &lateness.late)
            *array_push(&verdict->ranks) = *member;
    else if (group->team->has_ranks &&
             (!verdict->ranks.count || verdict->ranks.items[verdict->ranks.count - 1] != rank))
        *array_push(&verdict->ranks) = rank;

    if (seconds <= verdict->worst_seconds) {
        array_deinit(&lateness.late);
        return;
    }
    array_deinit(&verdict->lateness.late);
    verdict->worst_seconds = seconds;
    verdict->group = *group;
    verdict->present = waits->present;
    verdict->lateness = lateness;
}

static void judge_group(const struct analysis *analysis, verdict_list *verdicts, struct group group)
{
    CLEANUP(blame_search_deinit) struct blame_search search;
    blame_search_init(&search, analysis, group);
    array_for_each (verdict, verdicts) {
        if (!verdict->line || verdict->line->group.of_ranks != group.of_ranks)
            continue;
        CLEANUP(distribution_deinit)
        struct distribution waits = site_distribution(analysis->parallel, verdict->site, &group);
        judge(verdict, &search, &waits);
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
    array_for_each (verdict, verdicts)
        if (verdict->lateness.late.count)
            return;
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
    struct verdict *verdict = array_push(verdicts);
    verdict->site = longest_wait(parallel, seconds_at_end);
    if (verdict->site)
        judge(verdict, &search, &waits);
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
    size_t others = verdict->present - lateness->late.count;
    const char *waiters =
        others > 1 ? arena_format(arena, "%zu others wait", others) : "the other waits";
    size_t more_ranks = verdict->group.of_ranks ? 0 : MAX_OF(verdict->ranks.count, 1) - 1;
    if (!verdict->line)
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

static void add_finding(struct analysis *analysis, struct verdict *verdict)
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

    // The samples have told more than the line's times alone could.
    if (verdict->line && verdict->line->group.first_worker == verdict->group.first_worker) {
        member_list guessed = verdict->line->late;
        verdict->line->late = verdict->lateness.late;
        verdict->lateness.late = guessed;
    }
}

void imbalance_find(struct analysis *analysis)
{
    const struct team *team = &analysis->parallel->team;
    verdict_list verdicts = {0};
    array_for_each (line, &analysis->parallel->uneven_lines)
        if (uneven_line_waits(line))
            *array_push(&verdicts) = (struct verdict){.site = line->site, .line = line};
    if (team->has_ranks) {
        judge_group(analysis, &verdicts, group_of_ranks(team));
        judge_all_waits(analysis, &verdicts);
    }
    for (size_t worker = 0; worker < team->workers.count; worker++)
        if (team->workers.items[worker].number == 1)
            judge_group(analysis, &verdicts, group_of_process(team, worker));

    array_for_each (verdict, &verdicts) {
        if (verdict->lateness.late.count)
            add_finding(analysis, verdict);
        array_deinit(&verdict->lateness.late);
        array_deinit(&verdict->ranks);
    }
    array_deinit(&verdicts);
}
