#include "analysis/parallel/communication.h"

#include "analysis/analysis.h"
#include "analysis/parallel/parallel.h"
#include "base/cleanup.h"
#include "base/clock.h"

#define LEAST_SHARE 0.1 // of the workers' time
#define LEAST_SECONDS 0.05
#define OWN_SECONDS_PER_CALL 100e-9 // the most that fathom's timing of a call adds to it
// A transfer takes no longer than these two allow, even on a slow network. The rest is waiting.
#define LONGEST_LATENCY_SECONDS 50e-6
#define LEAST_BANDWIDTH 0.5e9

enum {
    LARGEST_SMALL_MESSAGE = 8192, // bytes
    FEWEST_CALLS = 10,            // of each worker; fewer are no pattern that could be changed
};

static bool is_at(const struct finding *finding, profile_id function, profile_id file,
                  unsigned line)
{
    return line_key(finding->function, finding->file, finding->line) ==
           line_key(function, file, line);
}

static bool is_kind(const struct finding *finding, const char *kind)
{
    return strcmp(finding->kind, kind) == 0;
}

// Of the findings on one line's waits, a trace's are the most exact, and those that only see the
// line's whole time the least.
static int exactness(const struct finding *finding)
{
    if (is_kind(finding, "all_to_all") || is_kind(finding, "contention"))
        return 1;
    if (is_kind(finding, "load_imbalance"))
        return 2;
    return finding->is_of_operation ? 3 : 0;
}

static void drop_repeats(finding_list *findings)
{
    CLEANUP_FREE double *told = memory_zeroed(findings->count + 1, sizeof *told);
    array_for_each (finding, findings)
        array_for_each (other, findings)
            if (exactness(finding) && exactness(other) > exactness(finding) &&
                is_at(other, finding->function, finding->file, finding->line))
                told[finding - findings->items] += other->seconds;
    size_t kept = 0;
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        finding->seconds -= told[i];
        if (told[i] > 0 && finding->seconds < told[i])
            finding_deinit(finding);
        else
            findings->items[kept++] = *finding;
    }
    findings->count = kept;
}

static bool communicates(const struct site *site)
{
    return !(site->traits & (CLASS_SPAN | CLASS_STARTUP)) && strcmp(site->class, "io") != 0 &&
           !(site->among_threads && strcmp(site->class, "lock") == 0);
}

static double seconds_of(const struct site *site)
{
    return fmax(0,
                seconds_from_ns(site->sums.ns) - OWN_SECONDS_PER_CALL * (double)site->sums.calls);
}

static double explained_seconds(const struct finding *finding)
{
    return is_kind(finding, "all_to_all") ? finding->seconds / AVOIDABLE_COMMUNICATION
                                          : finding->seconds;
}

static double unexplained_seconds(const struct analysis *analysis, const struct site *site)
{
    double seconds = seconds_of(site);
    array_for_each (finding, &analysis->findings)
        if (finding->is_of_operation && is_at(finding, site->function, site->file, site->line))
            seconds -= explained_seconds(finding);
    return seconds;
}

static bool waits_long(const struct site *site)
{
    return seconds_of(site) > LONGEST_LATENCY_SECONDS * (double)site->sums.calls +
                                  (double)site->sums.bytes / LEAST_BANDWIDTH;
}

// Threads share their memory, so their long waits are a matter of balance alone.
static bool counts(const struct site *site)
{
    return communicates(site) && !(site->among_threads && waits_long(site));
}

static const char *advice_for(struct analysis *analysis, const struct site *site)
{
    if (site->among_threads)
        return "Give the threads more work between their meetings: run an outer loop in parallel, "
               "join the regions, or add nowait where the next loop does not need the results.";
    if (waits_long(site))
        return arena_format(
            &analysis->arena,
            "The calls take longer than their data needs, so the ranks wait for each other in "
            "turn. %s%s",
            site->traits & CLASS_COLLECTIVE
                ? "Even out each step's work, or start the operation early in its non-blocking "
                  "form."
                : "Start all transfers early with non-blocking calls, and compute before waiting.",
            analysis->trace ? "" : " 'fathom run --trace' shows who is late.");
    if (site->sums.bytes > LARGEST_SMALL_MESSAGE * site->sums.calls)
        return "Move less data: send only what has changed or is needed, or give each rank a more "
               "compact part. Or compute while non-blocking calls move it.";
    if (site->traits & CLASS_COLLECTIVE)
        return "Each call costs a latency, whatever its size: call it less often, combine several "
               "values in one call, or use its non-blocking form.";
    return "Each message costs a latency, whatever its size: pack the data for one peer into one "
           "message, or start them all before waiting for any.";
}

static const char *evidence_of(struct analysis *analysis, const struct site *site, double share,
                               const char *operation)
{
    struct arena *arena = &analysis->arena;
    double calls = (double)site->sums.calls, each = seconds_of(site) / calls;
    const char *size = site->sums.bytes ? arena_format(arena, " and move %.0f bytes",
                                                       (double)site->sums.bytes / calls)
                                        : "";
    return arena_format(arena,
                        "the %s spend %.0f%% of their time %s, most of all in %ju calls of %s, "
                        "which take %.1f %s%s each",
                        site->among_threads ? "threads" : "ranks", 100 * share,
                        site->among_threads ? "meeting" : "communicating",
                        (uintmax_t)site->sums.calls, operation, each * (each < 1e-3 ? 1e6 : 1e3),
                        each < 1e-3 ? "us" : "ms", size);
}

static void find_balanced_loss(struct analysis *analysis)
{
    const struct parallel *parallel = analysis->parallel;
    const struct site *worst = NULL;
    double whole = 0, worst_seconds = 0;
    array_for_each (site, &parallel->sites) {
        if (!counts(site))
            continue;
        whole += seconds_of(site);
        double seconds = unexplained_seconds(analysis, site);
        if (seconds > worst_seconds && site->sums.calls >= FEWEST_CALLS * site->spread.count) {
            worst = site;
            worst_seconds = seconds;
        }
    }
    double lost = whole;
    array_for_each (finding, &analysis->findings)
        if (finding->is_of_operation || is_kind(finding, "shared_core"))
            lost -= explained_seconds(finding);
    // Waiting for a partner that has no CPU is the machine's doing, and not the program's.
    const struct times *times = &analysis->run.times;
    if (times->preempted_ns)
        lost *= (double)times->cpu_ns / ((double)times->cpu_ns + (double)times->preempted_ns);
    if (!worst || parallel->operating_count < 2 ||
        lost < fmax(LEAST_SHARE * parallel->worker_seconds, LEAST_SECONDS))
        return;
    double share = whole / parallel->worker_seconds;
    const char *headline = worst->among_threads ? "Threads meet too often" : "Communication";
    const char *located = code_in_words(&analysis->arena, analysis->profile, worst->operation,
                                        worst->file, worst->line);
    *array_push(&analysis->findings) = (struct finding){
        .kind = "communication",
        .headline = headline,
        .evidence = evidence_of(analysis, worst, share, worst->operation),
        .message = arena_format(&analysis->arena, "%s: %s.", headline,
                                evidence_of(analysis, worst, share, located)),
        .advice = advice_for(analysis, worst),
        .function = worst->function,
        .file = worst->file,
        .line = worst->line,
        .seconds = AVOIDABLE_COMMUNICATION * lost,
        .at_stake_seconds = whole,
        .is_of_operation = true,
    };
}

// Few ranks may wait for a message, and yet all for the end of the run. If the late ones compute
// longer than any other, sharing their lead out shortens the run by nearly all of it.
static double gain_from_lead(const struct parallel *parallel, const struct finding *finding)
{
    const struct team *team = &parallel->team;
    if (!finding->ranks.count || finding->threads.count || is_kind(finding, "all_to_all"))
        return 0;
    CLEANUP_FREE bool *is_late = memory_zeroed(team->rank_count, sizeof *is_late);
    array_for_each (rank, &finding->ranks)
        if ((size_t)*rank < team->rank_count)
            is_late[*rank] = true;
    double longest[2] = {0};
    array_for_each (worker, &team->workers)
        longest[is_late[worker->rank]] =
            fmax(longest[is_late[worker->rank]],
                 seconds_from_ns(worker->computation_ns - worker->preempted_ns));
    double late = (double)finding->ranks.count;
    return fmin(longest[true] - longest[false], finding->seconds / late) *
           (1 - late / (double)team->rank_count);
}

// Those who wait are all ranks or all threads, so each of them gains its part of the sum.
static void weigh(const struct analysis *analysis, struct finding *finding)
{
    const struct parallel *parallel = analysis->parallel;
    double on_line = 0, lead = 0;
    size_t members = parallel->team.rank_count;
    array_for_each (site, &parallel->sites) {
        if (site->traits & CLASS_SPAN || !is_at(finding, site->function, site->file, site->line))
            continue;
        on_line += seconds_from_ns(site->sums.ns);
        if (site->traits == CLASS_WAITS)
            lead = gain_from_lead(parallel, finding);
        if (site->among_threads)
            members = MAX_OF(parallel->operating_count, 1);
    }
    finding->at_stake_seconds = fmax(finding->at_stake_seconds, on_line);
    // The other findings' waits include preemption, as the wall time does.
    double run_seconds = is_kind(finding, "communication")
                             ? findings_run_seconds(analysis)
                             : seconds_from_ns(analysis->profile->run.wall_ns);
    finding->speedup =
        findings_speedup(fmax(finding->seconds / (double)members, lead), run_seconds);
}

void communication_find(struct analysis *analysis)
{
    drop_repeats(&analysis->findings);
    uneven_lines_take_blame(&analysis->parallel->uneven_lines, &analysis->findings);
    find_balanced_loss(analysis);
    array_for_each (finding, &analysis->findings)
        if (finding->is_of_operation)
            weigh(analysis, finding);
}
