// The own time that some members of a group have over the others, and where.
#pragma once

#include "analysis/parallel/paths.h"

enum party {
    PARTY_NONE,
    PARTY_WAITER,
    PARTY_SUSPECT,
};

// By member: the seconds that a suspect has over the waiters' mean, where chance does not explain
// it. `parties` is by member too. The caller frees the result.
double *excess_of_suspects(const struct profile *profile, const struct paths *paths,
                           const struct group *group, const enum party *parties);

struct cause {
    size_t path; // 0 if there is none
    bool is_asleep;
};

// The line on which the suspects most likely spent the `delay` with which they reach the site.
struct cause excess_cause(const struct paths *paths, const struct group *group,
                          const enum party *parties, const struct site *site, double delay);
