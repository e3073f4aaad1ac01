// What the instructions in a profile add to the samples of a library's calls.
#pragma once

#include "analysis/diagnosis/library_time.h"
#include "base/map.h"

// How often the line made the call, or 0 if that was not counted.
uint64_t library_call_count(struct analysis *analysis, const struct library_call *call);

// The last call of an allocator at or above a location in its function, among those that ran more
// than once. Its `own` is 0 if the profile does not have it.
struct library_call library_allocation_before(struct analysis *analysis, profile_id own);

// A function that ends with a call jumps to the callee, and so is missing from the stack.
struct tail_call {
    profile_id location;
    enum library_work work;
    const char *name;  // plain, of the callee
    const char *maker; // of the function that jumps
    uint64_t executions;
};

struct tail_calls {
    ARRAY(struct tail_call) all;
    struct map callees; // the keys of each location with the names and the work that it calls
};

void tail_calls_init(struct tail_calls *tails, struct analysis *analysis);
void tail_calls_deinit(struct tail_calls *tails);
// The location of the jump by which a call at `site` came to a library's function, or 0.
profile_id tail_calls_find(const struct tail_calls *tails, profile_id site, const char *name);
