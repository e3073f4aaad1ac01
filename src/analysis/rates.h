// The hosts' counts over time, as rates: what a timeline draws beside its calls.
#pragma once

#include "profile/reader.h"

struct rate_step {
    uint64_t ns; // on its host's clock. The rate holds until the next step
    double per_second;
};

struct rate {
    profile_id host;
    char *name;                    // "flops per second", or "busy CPUs"
    ARRAY(struct rate_step) steps; // the last only marks the end, and repeats the rate before it
};

typedef ARRAY(struct rate) rate_list;

rate_list rates_build(const struct profile *profile);
void rates_deinit(rate_list *rates);
