#include "analysis/compare/finding_changes.h"

#include "analysis/parallel/parallel.h"
#include "base/cleanup.h"
#include "base/clock.h"

static const char *name_of(const struct analysis *analysis, profile_id function)
{
    return analysis->profile->functions.items[function].name ?: "";
}

static double seconds_in(const struct times *times, const struct finding *finding)
{
    return finding->is_of_blocking
               ? seconds_from_ns(times_all_ns(times)) - seconds_from_ns(times->preempted_ns)
               : seconds_from_ns(times_work_ns(times));
}

// NAN if the run has no function of that name.
static double function_seconds(const struct analysis *analysis, const char *name,
                               const struct finding *finding)
{
    double sum = NAN;
    array_for_each (row, &analysis->code.functions)
        if (strcmp(name_of(analysis, row->function), name) == 0)
            sum = fmax(sum, 0) + seconds_in(&row->total, finding);
    return sum;
}

// A fix often moves a wait to another call, so those of all lines count.
static double operation_seconds(const struct analysis *analysis)
{
    double sum = 0;
    array_for_each (site, &analysis->parallel->sites)
        if (!(site->traits & (CLASS_SPAN | CLASS_STARTUP)))
            sum += seconds_from_ns(site->sums.ns);
    return sum;
}

static double measured_gain(const struct analysis *before, const struct analysis *after,
                            const struct finding *finding)
{
    if (finding->is_of_operation)
        return operation_seconds(before) - operation_seconds(after);
    if (!finding->function || !after->profile->run.sample_period_ns)
        return NAN;
    const char *name = name_of(before, finding->function);
    double gain = function_seconds(before, name, finding) - function_seconds(after, name, finding);
    // A fix may rename the function, or move its work elsewhere. Only the whole run shows that.
    double of_run =
        seconds_in(&before->run.times, finding) - seconds_in(&after->run.times, finding);
    bool is_spread = strcmp(finding->kind, "page_faults") == 0;
    return isnan(gain) || is_spread ? fmin(of_run, finding->at_stake_seconds) : gain;
}

// Edits move lines, so a finding is known by its kind and its function, and then by the nearest
// line.
static const struct finding *same_finding(const struct analysis *before,
                                          const struct finding *finding,
                                          const struct analysis *after, const bool *is_taken)
{
    const struct finding *nearest = NULL;
    array_for_each (other, &after->findings) {
        if (is_taken[other - after->findings.items] || strcmp(other->kind, finding->kind) != 0 ||
            strcmp(name_of(after, other->function), name_of(before, finding->function)) != 0)
            continue;
        if (!nearest ||
            labs((long)other->line - finding->line) < labs((long)nearest->line - finding->line))
            nearest = other;
    }
    return nearest;
}

finding_change_list finding_changes(const struct analysis *before, const struct analysis *after)
{
    finding_change_list changes = {0};
    CLEANUP_FREE bool *is_taken = memory_zeroed(after->findings.count + 1, sizeof *is_taken);
    array_for_each (finding, &before->findings) {
        const struct finding *same = same_finding(before, finding, after, is_taken);
        if (same)
            is_taken[same - after->findings.items] = true;
        *array_push(&changes) =
            (struct finding_change){finding, same, measured_gain(before, after, finding)};
    }
    array_for_each (finding, &after->findings)
        if (!is_taken[finding - after->findings.items])
            *array_push(&changes) = (struct finding_change){NULL, finding, NAN};
    return changes;
}

const char *finding_change_name(const struct finding_change *change)
{
    return !change->before ? "new" : change->after ? "stays" : "gone";
}

double measured_speedup(const struct analysis *before, const struct analysis *after)
{
    double later = findings_run_seconds(after);
    return later > 0 ? findings_run_seconds(before) / later : NAN;
}
