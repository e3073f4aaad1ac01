// Who is late where others wait, and why.
//
// Those who wait least are suspects. But on a busy machine anyone may be late for want of a CPU, so
// a suspect is named only if its samples show more own time than the waiters', and enough of it.
#pragma once

#include "analysis/parallel/parallel.h"

struct lateness {
    member_list late;
    double wait_seconds; // how much longer than the late ones the others waited, on average
    size_t cause;        // the path on which the late ones had the most extra time, or 0
    bool cause_is_asleep;
};

// The inquiries into one group's waits, the longest first. Extra time explains only one of them.
struct inquiry {
    const struct profile *profile;
    const struct parallel *parallel;
    struct group group;
    bool has_samples;
    double *explained; // by member: the own seconds that earlier waits have used up
};

void inquiry_init(struct inquiry *inquiry, const struct analysis *analysis, struct group group);
void inquiry_deinit(struct inquiry *inquiry);

// `late` is empty if no one is to blame. The caller deinits it.
struct lateness inquiry_explain(struct inquiry *inquiry, const struct site *site,
                                const struct distribution *waits);
