// The expansions in an output's name: %j, %h, %p, %r and %%.
#pragma once

#include <stdbool.h>

struct pattern_values {
    const char *job;
    int rank; // negative: none, which shows as 0
};

struct expansion {
    char *name; // the caller's to free
    bool differs_by_host;
    bool differs_by_rank;
};

// Any other % stays as it is.
struct expansion pattern_expand(const char *pattern, struct pattern_values values);
