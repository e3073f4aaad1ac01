// The workers' time, divided by class of operation, by operation and by function.
#pragma once

#include "analysis/parallel/sites.h"

struct parallel;

#define NOT_SAMPLED "[computation with no samples]"

struct activity {
    const char *name;
    const char *class;
    unsigned traits;
    bool is_operation; // or a class of them: it has calls and bytes
    bool is_sampled;
    profile_id function; // if it is one
    struct call_sums sums;
    // Of all the workers' time between start-up and its end. NAN for start-up, which is outside it.
    double share;
    share_list spread;
    ARRAY(const struct site *) sites; // the longest first
};

// Each has the longest first, and start-up last.
typedef ARRAY(struct activity) activity_list;

struct activities {
    activity_list classes;    // with computation and idle time; the shares add up to 1
    activity_list operations; // all, spans too
    activity_list mixed;      // operations and the functions that compute; the shares add up to 1
};

void activities_init(struct activities *activities, const struct profile *profile,
                     const struct parallel *parallel);
void activities_deinit(struct activities *activities);
