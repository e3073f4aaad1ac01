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

void profile_sum_regions(struct profile *profile)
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
