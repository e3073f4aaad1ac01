// The own time that some members of a group have over the others, and where.
#pragma once

#include "analysis/parallel/paths.h"

enum party {
    PARTY_NONE,
    PARTY_WAITER,
    PARTY_SUSPECT,
    PARTY_CLEARED, // it waited little, but its own time did not show why
};

// Of the party's members, among `count` values by member.
double party_mean(const double *values, const enum party *parties, size_t count, enum party party);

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

// Whether each member has next to no time on the line of `cause`, beyond chance, where some suspect
// has much. The caller frees the result.
bool *excess_find_strangers(const struct profile *profile, const struct paths *paths,
                            const struct group *group, const enum party *parties, size_t cause);

// Makes suspects of the members that also have time in the cause's function, where the waiters have
// next to none.
void excess_find_accomplices(const struct profile *profile, const struct paths *paths,
                             const struct group *group, enum party *parties, size_t cause);
