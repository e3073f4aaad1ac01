#include "profile/regions.h"

// `sum` holds that many earlier rows.
static void add_time(struct profile_region_time *sum, const struct profile_region_time *more,
                     size_t earlier)
{
    if (more->calls)
        sum->min_ns = sum->calls ? MIN_OF(sum->min_ns, more->min_ns) : more->min_ns;
    sum->calls += more->calls;
    sum->worker_ns += more->worker_ns;
    sum->wall_ns += more->wall_ns;
    sum->exclusive_ns += more->exclusive_ns;
    sum->recursive_ns += more->recursive_ns;
    sum->has_cpu &= more->has_cpu;
    sum->cpu_ns += more->cpu_ns;
    sum->max_ns = MAX_OF(sum->max_ns, more->max_ns);
    sum->squared_ns += more->squared_ns;
    sum->pair_ns += (more->pair_ns - sum->pair_ns) / (double)(earlier + 1);
    sum->overhead_ns += more->overhead_ns;
    sum->left_open += more->left_open;
    sum->slowed_calls += more->slowed_calls;
    sum->slowed_ns += more->slowed_ns;
}

static void sum_times(struct profile *profile)
{
    struct profile_region_time *sums = profile->region_times.items;
    size_t count = 0, terms = 0;
    array_for_each (time, &profile->region_times) {
        if (count && sums[count - 1].region == time->region &&
            sums[count - 1].thread == time->thread) {
            add_time(&sums[count - 1], time, terms++);
        } else {
            sums[count++] = *time;
            terms = 1;
        }
    }
    profile->region_times.count = count;
}

static int compare_readings(const void *first, const void *second)
{
    const struct profile_reading *a = first, *b = second;
    return COMPARE(a->scope.region, b->scope.region)
               ?: COMPARE(a->scope.thread, b->scope.thread) ?: COMPARE(a->quantity, b->quantity);
}

static void add_reading(struct profile_reading *sum, const struct profile_reading *more)
{
    bool partial = sum->partial || more->partial || !sum->has_value || !more->has_value;
    if (!sum->has_value && more->has_value) {
        *sum = *more;
    } else if (more->has_value) {
        sum->value += more->value;
        sum->error_bound += more->error_bound;
        sum->estimate |= more->estimate;
        // A sum is exact only if all of its terms are.
        if (strcmp(sum->source, "exact") == 0)
            sum->source = more->source;
    }
    sum->partial = partial;
}

// Those of regions go to the end of the same array, so that none is in memory twice.
static void sum_readings(struct profile *profile)
{
    struct profile_reading *all = profile->readings.items;
    size_t total = profile->readings.count, others = 0;
    for (size_t i = 0; i < total; i++) {
        if (all[i].scope.region)
            continue;
        if (others != i) {
            struct profile_reading moved = all[others];
            all[others] = all[i];
            all[i] = moved;
        }
        others++;
    }
    if (others == total)
        return;
    struct profile_reading *sums = all + others;
    qsort(sums, total - others, sizeof *sums, compare_readings);
    size_t count = 1;
    for (size_t i = 1; i < total - others; i++) {
        if (compare_readings(&sums[count - 1], &sums[i]) == 0)
            add_reading(&sums[count - 1], &sums[i]);
        else
            sums[count++] = sums[i];
    }
    profile->readings.count = others;
    profile->region_readings.items = sums;
    profile->region_readings.count = count;
}

void profile_sum_regions(struct profile *profile)
{
    sum_times(profile);
    sum_readings(profile);
}
