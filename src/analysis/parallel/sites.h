// The calls of a parallel runtime's operations, joined by operation and source line.
#pragma once

#include "analysis/parallel/team.h"

// What time in a class of operations means.
enum {
    CLASS_WAITS = 1 << 0,       // it grows when another rank or thread is late
    CLASS_COLLECTIVE = 1 << 1,  // all take part, though maybe on different lines
    CLASS_DELAYS = 1 << 2,      // it can make its caller late
    CLASS_SPAN = 1 << 3,        // it is the program's own work, such as a loop
    CLASS_REGION = 1 << 4,      // a span outside which the threads that it starts are idle
    CLASS_STARTUP = 1 << 5,     // it starts or ends the runtime
    CLASS_PULLS_BYTES = 1 << 6, // bytes flow from the peer to the caller
};

// Measured, by the runtime's adapter.
struct call_sums {
    uint64_t calls;
    uint64_t bytes; // sent plus received
    uint64_t ns;
    uint64_t min_ns; // of one call; UINT64_MAX if unknown
    uint64_t max_ns;
    uint64_t untimed_calls; // polls whose part of `ns` is an estimate
};

#define NO_CALLS ((struct call_sums){.min_ns = UINT64_MAX})

struct call_sums call_sums_of_row(const struct profile_site_time *row);
void call_sums_add(struct call_sums *sums, struct call_sums more);

struct site {
    const char *operation;
    const char *class;
    unsigned traits;    // of its class
    bool among_threads; // its partners are the threads of one process, and not ranks
    profile_id function;
    profile_id file;
    unsigned line;
    struct call_sums sums;
    share_list spread;
    share_list steady_spread; // as it would be without the bursts of simulation
    ARRAY(const struct profile_site_time *) rows;
};

typedef ARRAY(struct site) site_list;

// The longest first. It also fills in the workers' times.
site_list site_list_build(const struct profile *profile, struct team *team);
void site_list_deinit(site_list *sites);

unsigned class_traits(const char *class);

// Whether no member leaves before the last has come, so that those who wait least came last. That
// is not so for a message, nor for a collective with a root.
bool site_holds_all_back(const struct site *site);

// The same for all code on one source line, or else in one function that has no lines.
uint64_t line_key(profile_id function, profile_id file, unsigned line);

// "MPI_Get (sort.c:12)", or the name alone.
const char *code_in_words(struct arena *arena, const struct profile *profile, const char *name,
                          profile_id file, unsigned line);

// The caller frees the result, which has an item for each member of a group of all the workers.
struct call_sums *site_sums_by_member(const struct site *site, const struct group *group);
