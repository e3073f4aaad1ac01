// Says why the program is slow. Each kind of cause is looked for apart, and offers a finding with
// the gain to expect. Of the offers for one hot spot, only that with the largest gain is kept.
#pragma once

#include "analysis/analysis.h"

struct offer {
    const struct loop *loop;
    struct finding finding;
    const struct spot *spot; // these two are those of a `struct cause`, or NULL
    const void *change;
    bool is_dropped;
};

struct diagnosis {
    struct analysis *analysis;
    const struct calibration *calibration; // the job's, or NULL; a figure of 0 was not measured
    ARRAY(struct offer) offers;
    // By the id of a loop: the part of its self time that the kernel took, as for page faults. The
    // causes outside the program's instructions set it, and the others leave that time alone.
    double *kernel_seconds;
};

// The hot spot is `loop`, the innermost of the user's around the cause, or the finding's line if
// that is NULL. The finding needs no `message`, and its lists pass to the diagnosis. An offer that
// gains too little of the run is dropped.
void diagnosis_offer(struct diagnosis *diagnosis, const struct loop *loop, struct finding finding);

// The innermost loop of the location's own function around its line, or NULL.
const struct loop *loop_around_location(const struct analysis *analysis, profile_id location);

// Adds to the analysis's `findings` and gives its loops their verdicts, once it has its accesses.
void diagnosis_build(struct analysis *analysis);
