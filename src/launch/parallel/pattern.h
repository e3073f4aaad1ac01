// The expansions in an output's name: %j, %h, %p, %r and %%, and in a batch job those of Slurm.
#pragma once

#include "catalog/launchers.h"

struct pattern_values {
    const struct batch_variables *batch;
    const char *launch; // the id that %j stands for outside a batch job
    int rank;           // negative: none, which shows as 0
};

struct expansion {
    char *name; // the caller's to free
    bool differs_by_host;
    bool differs_by_rank;
};

// Any other % stays as it is.
struct expansion pattern_expand(const char *pattern, struct pattern_values values);
