// The hot memory accesses, as the simulation saw them: how each moves through memory, how well it
// uses the lines that it fetches, and what it misses.
#pragma once

#include "analysis/code.h"

enum access_pattern {
    PATTERN_UNKNOWN,   // only filtered bursts met it
    PATTERN_INVARIANT, // the same address each time
    PATTERN_UNIT,      // one element after another, perhaps in an unrolled loop
    PATTERN_STRIDED,
    PATTERN_IRREGULAR,
};

enum access_sharing {
    SHARING_NONE,
    SHARING_FALSE, // another thread keeps writing other bytes of its line
    SHARING_TRUE,  // or the same bytes
};

struct access {
    struct code_row row; // its line, and its simulated counts
    const struct profile_access *seen;
    const struct loop_version *version; // of the innermost loop around it, or NULL
    enum access_pattern pattern;
    enum access_sharing sharing;
    double line_use; // the share of each line that it fetched that was used; negative: unknown
    double conflict_share;            // of its misses, in L1 or in L2, whichever has the larger
    const struct data_object *object; // that has the largest share of its misses; NULL if unknown
    double object_share;
};

typedef ARRAY(const struct access *) access_list;

struct accesses {
    struct access *by_id; // of the profile's `accesses`
    access_list all;      // those with the most misses first
};

// Fills in the analysis's `accesses`, and each loop's, once it has its loops.
void accesses_build(struct analysis *analysis);
void accesses_deinit(struct accesses *accesses);

// NULL for the first of each.
const char *access_pattern_name(enum access_pattern pattern);
const char *access_sharing_name(enum access_sharing sharing);
