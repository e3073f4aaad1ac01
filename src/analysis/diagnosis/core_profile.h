// Takes from a profile what the model of the core needs.
#pragma once

#include "analysis/analysis.h"
#include "analysis/diagnosis/core.h"
#include "base/map.h"

// A profile's instructions, ordered for finding those of a loop.
struct core_index {
    const struct analysis *analysis;
    const struct profile *profile;
    const struct calibration *calibration; // the job's, or NULL if no host has more than its clock
    ARRAY(struct indexed_instruction) instructions; // by function and address
    // These three are by module and address.
    struct map functions;
    struct map accesses; // ids
    struct map branches; // indices
};

void core_index_init(struct core_index *index, const struct analysis *analysis);
void core_index_deinit(struct core_index *index);

// These have no instructions if the profile has none for them. The second is for the function's
// code outside its loops. They fill in all that the simulation saw but `served_by`, since it is for
// the caller to judge which misses a prefetcher hides.
struct core_code core_code_of_loop(const struct core_index *index,
                                   const struct profile_compiled_loop *compiled);
struct core_code core_code_of_function(const struct core_index *index, profile_id function);
void core_code_deinit(struct core_code *code);

// The mean of the hosts' clocks during the run, or NAN.
double profile_clock_hz(const struct profile *profile);

// What an iteration took, from the loop's self time, and what the model gives for it. Both are
// means over its compiled versions, and NAN if they are not known.
double loop_cycles_per_iteration(const struct profile *profile, const struct loop *loop);
double loop_core_cycles_per_iteration(const struct core_index *index, const struct loop *loop);

// That of the first host whose calibration is whole, or NULL.
const struct calibration *profile_whole_calibration(const struct profile *profile);
