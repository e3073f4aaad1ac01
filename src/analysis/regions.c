#include "analysis/regions.h"

#include <math.h>

#include "analysis/analysis.h"
#include "base/clock.h"

enum {
    SHORT_IN_PAIRS = 100
};

static struct reading cpu_ns_of(const struct profile_region_time *time)
{
    if (time->has_cpu) {
        struct reading reading = reading_of(time->cpu_ns, READING_KERNEL);
        reading.partial = time->left_open;
        return reading;
    }
    if (time->calls && time->left_open == time->calls)
        return reading_absent("the region was left open", NULL);
    return reading_absent("perf_event_open was not available, and without it a short region's CPU "
                          "time takes two system calls",
                          "run with --region-cpu-time, or FATHOM_REGION_CPU_TIME=1");
}

static bool find_reading(const struct profile *profile, const struct region_part *part,
                         profile_id quantity, struct reading *reading)
{
    struct profile_reading row;
    bool found = quantity && region_readings_find(&profile->region_readings, part->groups,
                                                  part->group_count, quantity, &row);
    if (found)
        *reading = reading_of_row(&row);
    return found;
}

// False if not even its thread knows of the quantity.
static bool count_of(const struct analysis *analysis, const struct region_part *part,
                     const struct quantity *quantity, struct reading *reading)
{
    if (find_reading(analysis->profile, part, quantity->id, reading))
        return true;
    if (analysis->simulation.is_sampled && quantity->kind == QUANTITY_SIMULATION_SECONDS) {
        *reading = reading_of(0, READING_KERNEL);
        return true;
    }
    const struct subject *thread = &analysis->threads[part->time->thread].subject;
    if (!thread->lookup(thread, quantity, reading))
        return false;
    if (!reading_is_present(*reading))
        return true;
    // Exact counts of zero are left out, but for that of instructions.
    if (reading->source == READING_EXACT &&
        find_reading(analysis->profile, part, analysis->quantities.instructions, reading)) {
        reading->value = 0;
    } else if (reading->source == READING_SIMULATED) {
        *reading =
            reading_absent("its calls are too short, or too few, for the bursts of simulation",
                           REMEDY_SIMULATE_FULLY);
    } else {
        *reading = reading_absent("it was not counted by region", NULL);
    }
    return true;
}

// A sum is absent only if all of its parts are.
static void add_part(struct reading *sum, struct reading more)
{
    bool lacks_some = !reading_is_present(*sum) || !reading_is_present(more);
    float error_bound = sum->error_bound + more.error_bound;
    if (!lacks_some)
        *sum = reading_derive(sum->value + more.value, *sum, more);
    else if (!reading_is_present(*sum))
        *sum = more;
    sum->partial |= lacks_some;
    sum->error_bound = error_bound;
}

static bool lookup(const struct subject *subject, const struct quantity *quantity,
                   struct reading *reading)
{
    const struct region_sum *sum = (const struct region_sum *)subject;
    if (quantity->kind == QUANTITY_WALL_SECONDS) {
        uint64_t ns = sum->wall_ns + (sum->is_of_thread ? sum->worker_ns : 0);
        *reading = reading_of(seconds_from_ns(ns), READING_KERNEL);
        return true;
    }
    bool is_cpu = quantity->kind == QUANTITY_CPU_SECONDS;
    *reading = reading_of(0, READING_KERNEL);
    array_for_each (part, &sum->parts) {
        // The first part is read in place, since most sums have no other.
        struct reading more, *own = part == sum->parts.items ? reading : &more;
        if (is_cpu)
            *own = cpu_ns_of((*part)->time);
        else if (!count_of(subject->analysis, *part, quantity, own))
            return false;
        if (own == &more)
            add_part(reading, more);
    }
    if (is_cpu)
        reading->value = seconds_from_ns((uint64_t)MIN_OF(reading->value, UINT64_MAX));
    return true;
}

void region_sum_init(struct region_sum *sum, const struct analysis *analysis)
{
    *sum = (struct region_sum){.subject = {analysis, lookup}, .min_ns = UINT64_MAX};
}

void region_sum_add(struct region_sum *sum, const struct region_part *part)
{
    const struct profile_region_time *time = part->time;
    *array_extend(&sum->parts, 1) = part; // which starts with room for one, as most sums need
    if (!sum->region || (!sum->region->end_line && part->region->end_line))
        sum->region = part->region;
    sum->calls += time->calls;
    sum->left_open += time->left_open;
    sum->wall_ns += time->wall_ns;
    sum->exclusive_ns += time->exclusive_ns;
    sum->worker_ns += time->worker_ns;
    sum->min_ns = time->calls ? MIN_OF(sum->min_ns, time->min_ns) : sum->min_ns;
    sum->max_ns = MAX_OF(sum->max_ns, time->max_ns);
    sum->lacks_extremes |= time->calls && time->wall_ns && !time->max_ns;
    sum->overhead_ns += time->overhead_ns;
    sum->durations_ns += (double)time->wall_ns + (double)time->recursive_ns;
    sum->squared_ns += time->squared_ns;
    sum->slowed_calls += time->slowed_calls;
    sum->slowed_ns += time->slowed_ns;
    sum->pairs_ns += time->pair_ns * (double)time->calls;
    sum->translated |= sum->subject.analysis->profile->processes.items[part->process].translated;
}

void region_sum_deinit(struct region_sum *sum)
{
    array_deinit(&sum->parts);
}

void region_list_deinit(region_list *regions)
{
    array_for_each (sum, regions)
        region_sum_deinit(sum);
    array_deinit(regions);
}

typedef int part_order(const struct region_part *a, const struct region_part *b);

static int by_label(const struct region_part *a, const struct region_part *b)
{
    return a->region == b->region ? 0 : strcmp(a->region->label, b->region->label);
}

// libhpm's sections are told apart by their ids, and may share a label.
static int by_section(const struct region_part *a, const struct region_part *b)
{
    return by_label(a, b) ?: COMPARE(a->region->number, b->region->number);
}

static int by_process(const struct region_part *a, const struct region_part *b)
{
    return COMPARE(a->process, b->process);
}

static int by_thread(const struct region_part *a, const struct region_part *b)
{
    return COMPARE(a->time->thread, b->time->thread);
}

// Parts that belong together must come one after the other.
static void add_to_group(region_list *groups, const struct analysis *analysis,
                         const struct region_part *part, part_order *order)
{
    if (!groups->count || order(groups->items[groups->count - 1].parts.items[0], part) != 0)
        region_sum_init(array_push(groups), analysis);
    region_sum_add(&groups->items[groups->count - 1], part);
}

static region_list split(const struct region_sum *sum, part_order *order)
{
    region_list groups = {0};
    array_for_each (part, &sum->parts)
        add_to_group(&groups, sum->subject.analysis, *part, order);
    // The sum's label may have been told apart from that of another section.
    array_for_each (group, &groups)
        if (strcmp(group->region->label, sum->region->label) != 0)
            group->region = sum->region;
    return groups;
}

region_list region_by_process(const struct region_sum *sum)
{
    return split(sum, by_process);
}

region_list region_by_thread(const struct region_sum *sum)
{
    region_list threads = split(sum, by_thread);
    array_for_each (thread, &threads)
        thread->is_of_thread = true;
    return threads;
}

static int compare_parts(const void *a, const void *b)
{
    return by_section(a, b) ?: by_process(a, b) ?: by_thread(a, b);
}

static int compare_sums(const void *first, const void *second)
{
    const struct region_sum *a = first, *b = second;
    return COMPARE(b->wall_ns, a->wall_ns) ?: strcmp(a->region->label, b->region->label);
}

static int compare_owners(const struct reading_group *group, const struct profile_region_time *time)
{
    return COMPARE(group->region, time->region) ?: COMPARE(group->thread, time->thread);
}

// Reports and comparisons name a region by its label, so no two may have the same.
static void tell_labels_apart(struct analysis *analysis)
{
    const region_list *sums = &analysis->regions;
    for (size_t i = 0; i < sums->count; i++) {
        const struct region_part *own = sums->items[i].parts.items[0];
        bool is_shared = (i > 0 && !by_label(own, sums->items[i - 1].parts.items[0])) ||
                         (i + 1 < sums->count && !by_label(own, sums->items[i + 1].parts.items[0]));
        if (!is_shared || !own->region->has_number)
            continue;
        struct profile_region *region = arena_zeroed(&analysis->arena, 1, sizeof *region);
        *region = *sums->items[i].region;
        region->label = arena_format(&analysis->arena, "%s (section %lld)", region->label,
                                     (long long)own->region->number);
        sums->items[i].region = region;
    }
}

void regions_build(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    size_t count = profile->region_times.count, next = 0;
    struct region_part *parts = arena_zeroed(&analysis->arena, count, sizeof *parts);
    for (size_t i = 0; i < count; i++) {
        const struct profile_region_time *time = &profile->region_times.items[i];
        parts[i] = (struct region_part){
            .region = &profile->regions.items[time->region],
            .time = time,
            .process = profile->threads.items[time->thread].process,
        };
        for (; next < profile->region_readings.groups.count; next++) {
            const struct reading_group *group = &profile->region_readings.groups.items[next];
            int order = compare_owners(group, time);
            if (order > 0)
                break;
            if (order == 0 && !parts[i].group_count++)
                parts[i].groups = group;
        }
    }
    qsort(parts, count, sizeof *parts, compare_parts);
    for (size_t i = 0; i < count; i++)
        add_to_group(&analysis->regions, analysis, &parts[i], by_section);
    tell_labels_apart(analysis);
    array_sort(&analysis->regions, compare_sums);
}

static double per_call(const struct region_sum *sum, double amount)
{
    return amount / (double)MAX_OF(sum->calls, 1);
}

double region_mean(const struct region_sum *sum)
{
    return sum->calls ? per_call(sum, sum->durations_ns) * 1e-9 : NAN;
}

double region_deviation(const struct region_sum *sum)
{
    if (!sum->calls)
        return NAN;
    if (sum->slowed_calls && sum->slowed_calls >= sum->calls)
        return sum->calls > 1 ? NAN : 0;
    double calls = (double)MAX_OF(sum->calls - sum->slowed_calls, 1);
    double mean_ns = (sum->durations_ns - (double)sum->slowed_ns) / calls;
    double variance = sum->squared_ns / calls - mean_ns * mean_ns;
    // Times are rounded to nanoseconds, and their squares are not.
    bool may_vary = sum->lacks_extremes || sum->min_ns < sum->max_ns;
    return variance > 0 && may_vary ? sqrt(variance) * 1e-9 : 0;
}

double region_pair_cost(const struct region_sum *sum)
{
    return per_call(sum, sum->pairs_ns) * 1e-9;
}

double region_overhead_percent(const struct region_sum *sum)
{
    return 100.0 * (double)sum->overhead_ns / (double)MAX_OF(sum->wall_ns, 1);
}

bool region_is_short(const struct region_sum *sum)
{
    return region_mean(sum) < SHORT_IN_PAIRS * region_pair_cost(sum);
}
