#include "analysis/series.h"

#include <math.h>

#include "analysis/analysis.h"
#include "base/cleanup.h"
#include "base/clock.h"

const char *const stretch_quantity_names[] = {"flops",
                                              "instructions",
                                              "user_seconds",
                                              "cpu_seconds",
                                              "vector_instructions",
                                              "vector_elements",
                                              "simulation_seconds",
                                              "l1d_misses",
                                              "l2_misses",
                                              "llc_accesses",
                                              "llc_misses",
                                              "tlb_misses",
                                              "branch_misses",
                                              "dram_read_bytes",
                                              "dram_write_bytes"};

enum {
    MOST_STRETCHES = 512
};

// Bursts cover only some stretches of a phase, and the others are taken to be like those.
static struct reading simulated_amount(const struct stretch *stretch, size_t quantity)
{
    struct reading amount = stretch->amounts[quantity];
    double covered = stretch->covered_instructions[quantity];
    if (!reading_is_present(amount))
        return reading_absent(NOT_SIMULATED);
    double factor =
        covered > 0 ? (double)stretch->amounts[STRETCH_INSTRUCTIONS].value / covered : 1;
    amount.value = roundl(amount.value * factor);
    amount.error_bound *= (float)factor;
    amount.estimate = true;
    return amount;
}

static bool look_up(const struct subject *subject, const struct quantity *quantity,
                    struct reading *reading)
{
    const struct stretch *stretch = (const struct stretch *)subject;
    if (quantity->kind == QUANTITY_WALL_SECONDS) {
        *reading = reading_of(stretch_seconds(stretch), READING_KERNEL);
        return true;
    }
    for (size_t i = 0; i < STRETCH_QUANTITY_COUNT; i++) {
        if (strcmp(quantity->name, stretch_quantity_names[i]) != 0)
            continue;
        *reading = stretch->amounts[i];
        reading->partial |= stretch->counted_seconds[i] < 0.99 * stretch_seconds(stretch);
        if (i >= STRETCH_FIRST_SIMULATED)
            *reading = simulated_amount(stretch, i);
        struct reading whole = subject_reading(&subject->analysis->run.subject, quantity->name);
        if (reading->reason && whole.reason)
            *reading = whole;
        return true;
    }
    return false;
}

struct stretch stretch_empty(const struct analysis *analysis, double start_seconds)
{
    struct stretch stretch = {{analysis, look_up}, start_seconds, .end_seconds = start_seconds};
    for (size_t i = 0; i < STRETCH_QUANTITY_COUNT; i++)
        stretch.amounts[i] = reading_absent("it was not measured in this part of the run", NULL);
    return stretch;
}

static void add_amount(struct reading *sum, struct reading more)
{
    if (more.reason)
        return;
    float error_bound = sum->error_bound + more.error_bound;
    *sum = sum->reason ? more : reading_derive(sum->value + more.value, *sum, more);
    sum->error_bound = error_bound;
}

static void add_function(struct stretch *stretch, struct function_time more)
{
    array_for_each (known, &stretch->functions) {
        if (known->function == more.function) {
            known->cpu_seconds += more.cpu_seconds;
            known->blocked_seconds += more.blocked_seconds;
            return;
        }
    }
    *array_push(&stretch->functions) = more;
}

static void add_blocked_call(struct stretch *stretch, struct blocked_call more)
{
    array_for_each (known, &stretch->blocked_calls) {
        if (known->function == more.function && known->caller == more.caller) {
            known->seconds += more.seconds;
            return;
        }
    }
    *array_push(&stretch->blocked_calls) = more;
}

void stretch_deinit(struct stretch *stretch)
{
    array_deinit(&stretch->functions);
    array_deinit(&stretch->blocked_calls);
}

void stretch_add(struct stretch *sum, const struct stretch *more)
{
    sum->end_seconds += stretch_seconds(more);
    for (size_t i = 0; i < STRETCH_QUANTITY_COUNT; i++) {
        add_amount(&sum->amounts[i], more->amounts[i]);
        sum->counted_seconds[i] += more->counted_seconds[i];
        sum->covered_instructions[i] += more->covered_instructions[i];
    }
    array_for_each (function, &more->functions)
        add_function(sum, *function);
    array_for_each (call, &more->blocked_calls)
        add_blocked_call(sum, *call);
}

static int compare_cpu_times(const void *first, const void *second)
{
    const struct function_time *a = first, *b = second;
    return COMPARE(b->cpu_seconds, a->cpu_seconds)
               ?: COMPARE(b->blocked_seconds, a->blocked_seconds);
}

static int compare_all_times(const void *first, const void *second)
{
    const struct function_time *a = first, *b = second;
    return COMPARE(b->cpu_seconds + b->blocked_seconds, a->cpu_seconds + a->blocked_seconds);
}

static int compare_blocked_calls(const void *first, const void *second)
{
    const struct blocked_call *a = first, *b = second;
    return COMPARE(b->seconds, a->seconds);
}

void stretch_sort_functions(struct stretch *stretch, bool with_blocked)
{
    array_sort(&stretch->blocked_calls, compare_blocked_calls);
    array_sort(&stretch->functions, with_blocked ? compare_all_times : compare_cpu_times);
}

// Hosts' clocks have no common zero, so each counts from its own first point.
struct placing {
    const struct profile *profile;
    uint64_t *origins_ns; // by host
};

static const struct profile_series *series_of(const struct placing *placing,
                                              const struct profile_series_point *point)
{
    const struct profile_series *series = &placing->profile->series.items[point->series];
    return series->device ? NULL : series;
}

static double seconds_at(const struct placing *placing, const struct profile_series_point *point,
                         uint64_t ns)
{
    return seconds_from_ns(ns - placing->origins_ns[series_of(placing, point)->host]);
}

// The stretches are those of the host that ran longest.
static profile_id find_origins(struct placing *placing)
{
    profile_id longest = 0;
    double longest_seconds = 0;
    for (size_t host = 0; host < placing->profile->hosts.count; host++)
        placing->origins_ns[host] = UINT64_MAX;
    array_for_each (point, &placing->profile->points) {
        const struct profile_series *series = series_of(placing, point);
        if (!series)
            continue;
        placing->origins_ns[series->host] =
            MIN_OF(placing->origins_ns[series->host], point->start_ns);
        if (seconds_at(placing, point, point->end_ns) > longest_seconds) {
            longest_seconds = seconds_at(placing, point, point->end_ns);
            longest = series->host;
        }
    }
    return longest;
}

static void lay_out(stretch_list *stretches, const struct analysis *analysis,
                    const struct placing *placing, profile_id host)
{
    double reached = 0;
    array_for_each (point, &placing->profile->points) {
        const struct profile_series *series = series_of(placing, point);
        if (!series || series->host != host || seconds_at(placing, point, point->end_ns) <= reached)
            continue;
        if (stretches->count < MOST_STRETCHES)
            *array_push(stretches) = stretch_empty(analysis, reached);
        reached = stretches->items[stretches->count - 1].end_seconds =
            seconds_at(placing, point, point->end_ns);
    }
}

static void add_share(struct stretch *stretch, const struct profile_series *series,
                      const struct profile_series_point *point, double share)
{
    double value = point->value * share;
    if (series->function) {
        bool is_blocked = strcmp(series->quantity, "blocked_seconds") == 0;
        add_function(stretch, (struct function_time){series->function, is_blocked ? 0 : value,
                                                     is_blocked ? value : 0});
        if (series->caller)
            add_blocked_call(stretch,
                             (struct blocked_call){series->function, series->caller, value});
        return;
    }
    struct reading amount = reading_of(value, READING_SAMPLED);
    reading_source_parse(series->source, &amount.source);
    amount.error_bound = point->error_bound * (float)share;
    for (size_t i = 0; i < STRETCH_QUANTITY_COUNT; i++) {
        if (strcmp(series->quantity, stretch_quantity_names[i]) == 0) {
            add_amount(&stretch->amounts[i], amount);
            stretch->counted_seconds[i] = stretch_seconds(stretch);
        }
    }
}

static void share_out(stretch_list *stretches, const struct placing *placing,
                      const struct profile_series_point *point)
{
    double start = seconds_at(placing, point, point->start_ns);
    double end = seconds_at(placing, point, point->end_ns);
    array_for_each (stretch, stretches) {
        double overlap = MIN_OF(end, stretch->end_seconds) - MAX_OF(start, stretch->start_seconds);
        if (overlap > 0 && point->value >= 0 && point->value < 1e30)
            add_share(stretch, series_of(placing, point), point, overlap / (end - start));
    }
}

stretch_list stretches_build(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP_FREE uint64_t *origins_ns = memory_zeroed(profile->hosts.count, sizeof *origins_ns);
    struct placing placing = {profile, origins_ns};
    stretch_list stretches = {0};
    lay_out(&stretches, analysis, &placing, find_origins(&placing));
    array_for_each (point, &profile->points)
        if (series_of(&placing, point))
            share_out(&stretches, &placing, point);
    array_for_each (stretch, &stretches)
        for (size_t i = STRETCH_FIRST_SIMULATED; i < STRETCH_QUANTITY_COUNT; i++)
            if (reading_is_present(stretch->amounts[i]))
                stretch->covered_instructions[i] =
                    (double)stretch->amounts[STRETCH_INSTRUCTIONS].value;
    return stretches;
}

void stretches_deinit(stretch_list *stretches)
{
    array_for_each (stretch, stretches)
        stretch_deinit(stretch);
    array_deinit(stretches);
}
