// The regions that the program marked, summed by label, process or thread.
#pragma once

#include "analysis/subject.h"

// One thread's share of one region.
struct region_part {
    const struct profile_region *region;
    const struct profile_region_time *time;
    const struct reading_group *groups; // of its readings
    uint32_t group_count;
    profile_id process;
};

struct region_sum {
    struct subject subject;
    ARRAY(const struct region_part *) parts;
    const struct profile_region *region; // gives the label and the place
    uint64_t calls;
    uint64_t left_open;
    uint64_t wall_ns;   // a recursive call adds nothing to it
    uint64_t worker_ns; // of the threads that worked for its calls; they add nothing to `wall_ns`
    uint64_t exclusive_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t overhead_ns; // fathom's part of `wall_ns`
    double durations_ns;  // of all calls
    double squared_ns;
    uint64_t slowed_calls; // by bursts of simulation; `squared_ns` and `max_ns` leave them out
    uint64_t slowed_ns;
    double pairs_ns;     // what its own begins and ends cost
    bool lacks_extremes; // `min_ns` and `max_ns` are unknown, as they may be in a cell's profile
    bool translated;
    bool is_of_thread; // its rates are then over its time as a worker too
};

typedef ARRAY(struct region_sum) region_list;

// Fills in the analysis's `regions`: one for each label, the longest first, each with its parts in
// the order of their processes and threads.
void regions_build(struct analysis *analysis);
void region_list_deinit(region_list *regions);

void region_sum_init(struct region_sum *sum, const struct analysis *analysis);
void region_sum_add(struct region_sum *sum, const struct region_part *part);
void region_sum_deinit(struct region_sum *sum);

// The caller deinits the lists.
region_list region_by_process(const struct region_sum *sum);
region_list region_by_thread(const struct region_sum *sum);

// Of one call, in seconds. The deviation is that of all calls, not of a sample, but for those
// that bursts of simulation have slowed. It is NAN if they have slowed all, and both are NAN for a
// worker that made no call.
double region_mean(const struct region_sum *sum);
double region_deviation(const struct region_sum *sum);
double region_pair_cost(const struct region_sum *sum);

double region_overhead_percent(const struct region_sum *sum);
// Whether its mean call is shorter than a hundred times the cost of a pair.
bool region_is_short(const struct region_sum *sum);
