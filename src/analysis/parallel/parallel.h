// What ranks and threads did with their time, and how evenly.
#pragma once

#include "analysis/parallel/activities.h"
#include "analysis/parallel/balance.h"
#include "analysis/parallel/matrix.h"
#include "analysis/parallel/paths.h"

struct parallel {
    struct team team;
    site_list sites;
    struct paths paths;
    // Over the workers that called operations.
    size_t operating_count;
    double elapsed_seconds;          // the longest
    double worker_seconds;           // the sum
    double mean_computation_seconds; // these two are without preemption
    double max_computation_seconds;
    double preemption_seconds;     // by which it lengthened the longest computation
    double most_preempted_seconds; // of one worker's computation; 0 if it is too slight to matter
    bool has_untimed_calls;        // so some times are estimates

    struct activities activities;
    uneven_line_list uneven_lines;
    traffic_list traffic;
};

// Fills in the analysis's `parallel`, once it has its scopes.
void parallel_build(struct analysis *analysis);
void parallel_destroy(struct parallel *parallel);

// Why the run has no operations, or NULL if it has.
const char *parallel_why_none(const struct parallel *parallel);

// Of all the workers' time. NAN for a time with the traits of start-up, which is outside that.
double parallel_share(const struct parallel *parallel, uint64_t ns, unsigned traits);

// Whether preemption was enough to show in the waits and efficiencies.
bool parallel_was_preempted(const struct parallel *parallel);

// The quantities that the efficiencies are built on. False for any other name.
bool parallel_lookup(const struct parallel *parallel, const char *name, struct reading *reading);
