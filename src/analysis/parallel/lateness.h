// Who is late where others wait, and why.
//
// Among partners, those who wait least are suspects. But on a busy machine anyone may be late for
// want of a CPU, so a suspect is named only if its samples show more own time than the waiters',
// and enough of it.
#pragma once

#include "analysis/parallel/parallel.h"

// Those who are late for one reason.
struct lateness {
    member_list late;
    size_t waiters;
    double wait_seconds; // how much longer than the late ones those waited, on average
    double seconds;      // the part of all the waits that is put down to these
    size_t cause;        // the path on which the late ones had the most extra time, or 0
    bool cause_is_asleep;
};

typedef ARRAY(struct lateness) lateness_list;

// The search for who caused one group's waits, the longest first. Extra time explains only one
// wait of each waiter.
struct blame_search {
    const struct profile *profile;
    const struct parallel *parallel;
    struct group group;
    bool has_samples;
    double *explained; // by member: the own seconds that earlier waits have used up
    bool *has_waited;  // by member: one of its waits has been explained
};

void blame_search_init(struct blame_search *search, const struct analysis *analysis,
                       struct group group);
void blame_search_deinit(struct blame_search *search);

// Empty if no one is to blame. The caller deinits the list, and each `late`.
lateness_list blame_search_explain(struct blame_search *search, const struct site *site,
                                   const struct distribution *waits);
