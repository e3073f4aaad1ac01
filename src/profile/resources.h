// The quantities of the resource-usage block, in HPM's order.
#pragma once

#include <stddef.h>

struct profile_resource {
    const char *name;
    size_t offset; // in struct rusage
    enum {
        PROFILE_RESOURCE_TIME,
        PROFILE_RESOURCE_COUNT,
        PROFILE_RESOURCE_PEAK,     // of several processes, the largest counts
        PROFILE_RESOURCE_UNFILLED, // Linux leaves it at zero
    } kind;
};

enum {
    PROFILE_RESOURCE_TOTAL = 15
};

extern const struct profile_resource profile_resources[PROFILE_RESOURCE_TOTAL];

// NULL if the quantity is not one of them.
const struct profile_resource *profile_resource_find(const char *name);
