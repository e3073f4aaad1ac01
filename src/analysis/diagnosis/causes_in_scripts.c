// Causes in the handling of large arrays belong to one line. Those of the interpreter belong to a
// loop, whose lines are all rewritten together, so neighbouring lines of a function share a
// finding. The gains are what such changes usually bring, since there is no model of code that is
// not written.
#include "analysis/diagnosis/causes_in_scripts.h"

#include <math.h>

#include "analysis/diagnosis/outside.h"
#include "analysis/diagnosis/script_time.h"
#include "analysis/source.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"

// Shares of a line's time that show a cause.
#define INTERPRETER_SHARE 0.7
#define BYTECODE_SHARE 0.1 // of the interpreter's; a call of `sorted` or of a regex has none
#define ARRAY_CALL_SHARE 0.2
#define MOST_BULK_SHARE 0.35
#define STRIDED_SHARE 0.4
#define FAULT_SHARE 0.2
#define STREAM_SHARE 0.25 // of the bandwidth of one core

// And those that the change saves.
#define INTERPRETER_GAIN 0.9
#define PACKAGE_GAIN 0.5
#define SMALL_ARRAY_GAIN 0.85
#define STREAM_GAIN 0.5
#define STRIDE_GAIN 0.85 // of the share of each cache line that is wasted

#define USUAL_BANDWIDTH 10e9
#define TRANSLATION_SHARE 0.8 // of the time of imports, whose code mostly runs once

enum {
    FEWEST_SAMPLES = 10,
    FEWEST_FAULTS = 32,
    NEAR_LINES = 8,
};

static struct finding finding_at(const struct script_time *time, const char *kind,
                                 const char *headline)
{
    return (struct finding){.kind = kind,
                            .headline = headline,
                            .function = time->line->function,
                            .file = time->line->file,
                            .line = time->line->line,
                            .at_stake_seconds = time->whole};
}

double script_seconds_translating(const struct analysis *analysis)
{
    array_for_each (line, &analysis->scripts.lines)
        if ((*line)->kind == SCRIPT_IMPORTS && analysis->translated)
            return TRANSLATION_SHARE * seconds_from_ns((*line)->figures.times.cpu_ns);
    return 0;
}

static void offer(struct diagnosis *diagnosis, struct finding finding)
{
    const struct analysis *analysis = diagnosis->analysis;
    double threads = findings_threads_sharing(analysis, finding.function);
    double translating = script_seconds_translating(analysis);
    finding.speedup = findings_speedup(finding.seconds / threads,
                                       findings_run_seconds(analysis) - translating / threads);
    diagnosis_offer(diagnosis, NULL, finding);
}

static double flops_of(const struct script_time *time)
{
    const struct subject *subject = &time->line->figures.subject;
    return subject_hardly_has_flops(subject) ? 0 : subject_value(subject, "flops");
}

static void offer_stride(struct diagnosis *diagnosis, const struct script_time *time)
{
    struct arena *arena = &diagnosis->analysis->arena;
    if (time->strided < STRIDED_SHARE * time->whole)
        return;
    struct finding finding = finding_at(time, "strided_access", "Strided view");
    finding.evidence = arena_format(
        arena, "the array's elements lie %jd bytes apart, so %.0f of each cache line's 64 are used",
        (intmax_t)llabs(time->stride->seen->stride), 64 * time->stride->line_use);
    finding.advice =
        "Work along the last axis (a[i, :], not a[:, i]), or store the array the other way round "
        "(order='F'). If a view is used again and again, copy it once with np.ascontiguousarray.";
    finding.seconds = STRIDE_GAIN * (1 - time->stride->line_use) * time->strided;
    offer(diagnosis, finding);
}

// Each operator outside an index makes an array, unless it assigns.
static unsigned operators_in(const char *text)
{
    unsigned count = 0;
    int depth = 0;
    for (const char *at = text; *at && *at != '#'; at++) {
        depth += (*at == '[') - (*at == ']');
        count += !depth && strchr("+-*/", *at) && at[1] != '=' && at[1] != *at;
        count += starts_with(at, "np.") && !strstr(at, "out=");
    }
    return count;
}

static bool has_temporaries(struct sources *sources, const struct script_time *time)
{
    const char *text = sources_line(sources, time->line->file, time->line->line);
    bool assigns_too = text && (strstr(text, "+=") || strstr(text, "-=") || strstr(text, "] ="));
    return text ? operators_in(text) + assigns_too >= 2 : time->kernels >= 2;
}

static void offer_faults(struct diagnosis *diagnosis, const struct script_time *time)
{
    struct arena *arena = &diagnosis->analysis->arena;
    double seconds = fmin(seconds_from_ns(time->line->repeated_faults_ns), time->arrays);
    if (time->line->repeated_faults < FEWEST_FAULTS || seconds < FAULT_SHARE * time->whole)
        return;
    struct finding finding = finding_at(time, "page_faults", "Large temporary arrays");
    finding.evidence = arena_format(
        arena,
        "they get fresh pages each time, and %s page faults take %.2f s of the line's %.2f s",
        count_in_words(arena, (double)time->line->repeated_faults), seconds, time->whole);
    finding.advice = "Make the arrays once and reuse them, with out= and with operators such as += "
                     "and *=. Or work on slices that fit the cache, or use numexpr or Numba.";
    finding.seconds = seconds;
    offer(diagnosis, finding);
}

static void offer_stream(struct diagnosis *diagnosis, const struct script_time *time)
{
    struct arena *arena = &diagnosis->analysis->arena;
    const struct subject *subject = &time->line->figures.subject;
    double bytes =
        subject_value(subject, "dram_read_bytes") + subject_value(subject, "dram_write_bytes");
    double bandwidth = diagnosis->calibration
                           ? diagnosis->calibration->levels[MEMORY_LEVELS - 1].read_bandwidth
                           : 0;
    double seconds = fmax(0, time->bulk - seconds_from_ns(time->line->repeated_faults_ns));
    if (seconds < time->whole / 2 ||
        bytes < STREAM_SHARE * (bandwidth > 0 ? bandwidth : USUAL_BANDWIDTH) * seconds)
        return;
    struct finding finding = finding_at(time, "memory_bound", "Large temporary arrays");
    finding.evidence = arena_format(
        arena, "each operation streams its operands and its result through memory, %sB in %.2f s",
        count_in_words(arena, bytes), time->whole);
    finding.advice = "Work on slices of some 10,000 elements, so that the temporaries stay in the "
                     "cache. Or make one pass of the expression with numexpr or Numba.";
    finding.seconds = time->bulk - (1 - STREAM_GAIN) * seconds;
    offer(diagnosis, finding);
}

static bool is_overhead(const struct script_time *time)
{
    return time->interpreter + time->arrays - time->bulk >= INTERPRETER_SHARE * time->whole &&
           time->bulk <= MOST_BULK_SHARE * time->whole;
}

// The lines of one loop, added up.
struct group {
    struct script_time sum;
    const struct script_time *busiest;
    unsigned first_line;
    unsigned last_line;
    uint64_t samples;
    double flops;
};

static void add_line(struct group *group, const struct script_time *time)
{
    if (!group->busiest || time->whole > group->busiest->whole)
        group->busiest = time;
    group->first_line = group->first_line ?: time->line->line;
    group->last_line = time->line->line;
    group->samples += time->line->figures.times.samples;
    group->flops += flops_of(time);
    group->sum.whole += time->whole;
    group->sum.interpreter += time->interpreter;
    group->sum.bytecode += time->bytecode;
    group->sum.in_packages += time->in_packages;
    group->sum.for_packages += time->for_packages;
    group->sum.arrays += time->arrays;
    group->sum.bulk += time->bulk;
}

static const char *package_function_in_words(struct analysis *analysis, profile_id id)
{
    const struct profile *profile = analysis->profile;
    const struct profile_function *function = &profile->functions.items[id];
    return arena_format(&analysis->arena, "%s (%s:%u)", function->name,
                        path_file_name(profile->files.items[function->file].path ?: "[unknown]"),
                        function->line);
}

static void offer_overhead(struct diagnosis *diagnosis, const struct group *group)
{
    struct analysis *analysis = diagnosis->analysis;
    struct arena *arena = &analysis->arena;
    const struct script_time *sum = &group->sum;
    bool calls_arrays = sum->arrays >= ARRAY_CALL_SHARE * sum->whole;
    if (group->samples < FEWEST_SAMPLES ||
        (!calls_arrays && sum->bytecode < BYTECODE_SHARE * sum->interpreter))
        return;
    const char *lines =
        group->first_line == group->last_line
            ? "the line takes"
            : arena_format(arena, "lines %u to %u take", group->first_line, group->last_line);
    const char *rate =
        group->flops > 0 ? arena_format(arena, ", at %.3g MFLOP/s", group->flops / sum->whole / 1e6)
                         : "";
    struct finding finding = finding_at(group->busiest, "interpreted", "Loop in the interpreter");
    finding.at_stake_seconds = sum->whole;
    finding.evidence = arena_format(arena, "%s %.2f s, %.0f%% of it in the interpreter%s", lines,
                                    sum->whole, 100 * sum->interpreter / sum->whole, rate);
    finding.advice = "Do the work on whole NumPy arrays. If each step needs the one before, "
                     "compile the function with Numba's @njit or with Cython.";
    finding.seconds = INTERPRETER_GAIN * sum->interpreter;
    if (calls_arrays) {
        finding.headline = "Many calls on tiny arrays";
        finding.evidence =
            arena_format(arena, "%s %.2f s, %.0f%% of it in making calls and not on elements%s",
                         lines, sum->whole, 100 * (1 - sum->bulk / sum->whole), rate);
        finding.advice =
            "Each call of NumPy, and each a[i], costs as much as hundreds of elements. "
            "Stack the small arrays into one and call once, or use Numba's @njit.";
        finding.seconds = SMALL_ARRAY_GAIN * (sum->interpreter + sum->arrays - sum->bulk);
        if (sum->for_packages > sum->whole / 2 && group->busiest->package) {
            finding.advice = arena_format(
                arena,
                "A package makes these calls, most of all in %s. Call it less often, or use a "
                "compiled function in its place.",
                package_function_in_words(analysis, group->busiest->package));
            finding.seconds *= PACKAGE_GAIN / SMALL_ARRAY_GAIN;
        }
    } else if (sum->in_packages > sum->interpreter / 2 && group->busiest->package) {
        finding.headline = "Calls of interpreted code";
        finding.advice = arena_format(
            arena,
            "The time is in Python code of a package, most of all in %s. Call it less often, keep "
            "its results, or use a compiled function in its place.",
            package_function_in_words(analysis, group->busiest->package));
        finding.seconds = PACKAGE_GAIN * sum->interpreter;
    }
    offer(diagnosis, finding);
}

static int compare_places(const void *first, const void *second)
{
    const struct script_line *a = ((const struct script_time *)first)->line;
    const struct script_line *b = ((const struct script_time *)second)->line;
    return COMPARE(a->function, b->function) ?: COMPARE(a->line, b->line);
}

void script_causes_find(struct diagnosis *diagnosis)
{
    const struct analysis *analysis = diagnosis->analysis;
    if (!analysis->scripts.module)
        return;
    CLEANUP(sources_deinit) struct sources sources = {.profile = analysis->profile};
    script_time_list times = script_times_find(analysis);
    array_sort(&times, compare_places);
    struct group group = {0};
    array_for_each (time, &times) {
        if (group.busiest && (time->line->function != group.busiest->line->function ||
                              time->line->line > group.last_line + NEAR_LINES)) {
            offer_overhead(diagnosis, &group);
            group = (struct group){0};
        }
        if (is_overhead(time)) {
            add_line(&group, time);
        } else if (time->line->figures.times.samples >= FEWEST_SAMPLES) {
            offer_stride(diagnosis, time);
            offer_faults(diagnosis, time);
            if (has_temporaries(&sources, time) && time->strided < STRIDED_SHARE * time->whole)
                offer_stream(diagnosis, time);
        }
    }
    if (group.busiest)
        offer_overhead(diagnosis, &group);
    array_deinit(&times);
}
