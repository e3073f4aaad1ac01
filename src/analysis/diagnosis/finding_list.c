// Puts findings of all kinds on one scale. Their seconds are sums over ranks and threads, so the
// run gets shorter by a finding's seconds divided by the number of threads that share its code.
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/clock.h"

#define THREADS_MARGIN 0.05 // for the clocks of threads and of the run to differ by
#define LARGEST_SHARE 0.99  // no fix leaves nothing of a run

struct run_time {
    double threads; // that were ready to run at a time, on average
    double seconds;
};

static struct run_time run_time_of(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP_FREE double *by_thread = memory_zeroed(profile->threads.count, sizeof *by_thread);
    double lost = subject_value(&analysis->run.subject, "simulation_seconds"), longest = 0;
    array_for_each (time, &profile->times) {
        double blocked = seconds_from_ns(row_blocked_ns(time));
        lost += seconds_from_ns(time->off_cpu_ns) - blocked;
        longest = fmax(longest, by_thread[time->thread] += seconds_from_ns(time->cpu_ns) + blocked);
    }
    double wall = fmax(seconds_from_ns(profile->run.wall_ns), 1e-9);
    double threads = fmax(1, (seconds_from_ns(analysis->run.times.cpu_ns) + lost) / wall);
    double seconds = fmax(wall - lost / threads, 0);
    return (struct run_time){threads, longest > 0 ? fmin(seconds, longest) : seconds};
}

double findings_run_seconds(const struct analysis *analysis)
{
    return run_time_of(analysis).seconds;
}

static bool is_in_function(const struct profile *profile, const location_list *stack,
                           profile_id function)
{
    array_for_each (location, stack)
        if (profile->locations.items[*location].function == function)
            return true;
    return false;
}

double findings_threads_sharing(const struct analysis *analysis, profile_id function)
{
    const struct profile *profile = analysis->profile;
    double most_threads = ceil(run_time_of(analysis).threads - THREADS_MARGIN);
    if (most_threads <= 1 || !function)
        return most_threads;
    CLEANUP_FREE signed char *is_inside = memory_zeroed(profile->contexts.count, 1); // 0: unknown
    CLEANUP_FREE double *seconds = memory_zeroed(profile->threads.count, sizeof *seconds);
    location_list stack = {0};
    double sum = 0, most = 0;
    array_for_each (time, &profile->times) {
        if (!is_inside[time->context]) {
            stack_of_context(profile, time->context, &stack);
            is_inside[time->context] = is_in_function(profile, &stack, function) ? 1 : -1;
        }
        if (is_inside[time->context] < 0)
            continue;
        sum += seconds_from_ns(time->cpu_ns);
        most = fmax(most, seconds[time->thread] += seconds_from_ns(time->cpu_ns));
    }
    array_deinit(&stack);
    return most > 0 ? fmin(sum / most, most_threads) : most_threads;
}

double findings_speedup(double saved_seconds, double run_seconds)
{
    return run_seconds > 0 ? 1 / (1 - fmin(saved_seconds / run_seconds, LARGEST_SHARE)) : 1;
}

static int compare_findings(const void *first, const void *second)
{
    const struct finding *a = first, *b = second;
    return COMPARE(b->seconds, a->seconds) ?: strcmp(a->kind, b->kind) ?: COMPARE(a->line, b->line);
}

void findings_finish(struct analysis *analysis)
{
    double run_seconds = analysis->findings.count ? findings_run_seconds(analysis) : 0;
    array_for_each (finding, &analysis->findings) {
        finding->at_stake_seconds = fmax(finding->at_stake_seconds, finding->seconds);
        if (!(finding->speedup > 0))
            finding->speedup = findings_speedup(
                finding->seconds / findings_threads_sharing(analysis, finding->function),
                run_seconds);
    }
    array_sort(&analysis->findings, compare_findings);
}

const char *findings_why_impossible(const struct analysis *analysis)
{
    if (!analysis->code.has_exact_counts)
        return "those on loops need exact counts: run with --counters=exact";
    return analysis_why_no_times(analysis);
}

void finding_deinit(struct finding *finding)
{
    array_deinit(&finding->ranks);
    array_deinit(&finding->threads);
}

void findings_deinit(finding_list *findings)
{
    array_for_each (finding, findings)
        finding_deinit(finding);
    array_deinit(findings);
}
