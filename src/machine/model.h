// What STREAM's four kernels must make each source count, and why it may count otherwise.
#pragma once

#include "catalog/check.h"

// The difference between two runs of the kernels, which cancels their set-up.
struct stream_work {
    double elements; // of one array, times the repeats
    bool streaming;
};

struct stream_traffic {
    struct reading total_bytes;
    double read_bytes; // these two only if it is `split`
    double write_bytes;
    bool split;
    unsigned channels;       // that carried it
    double background_bytes; // the most that the background may have added
};

// These add their checks to the list. The texts are the arena's.
void model_check_traffic(struct stream_work work, const struct stream_traffic *traffic,
                         struct arena *arena, check_list *checks);
// `name` is one of `model_counts`.
void model_check_count(struct stream_work work, const char *name, struct reading measured,
                       struct arena *arena, check_list *checks);
// `name` is one of `model_simulated`.
void model_check_simulated(struct stream_work work, const char *name, struct reading measured,
                           check_list *checks);

// Both end with NULL.
extern const char *const model_counts[];
extern const char *const model_simulated[];
