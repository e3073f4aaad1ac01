// Whether a function's loops and instructions have all of its counts. Each host chooses for itself
// which functions are hot, so in a merged profile they may lack those of a host where it was cold.
#pragma once

#include "profile/reader.h"

struct function_coverage {
    bool lacks_loops;
    bool lacks_instructions;
};

struct coverage {
    struct function_coverage *by_function;
};

void coverage_init(struct coverage *coverage, const struct profile *profile, struct arena *arena);

// That of the function that the location's code was compiled into.
struct function_coverage coverage_of(const struct coverage *coverage, const struct profile *profile,
                                     profile_id location);
