// Where the workers spent their own time, by their samples.
//
// A path is a call stack cut down to the program's own lines, since those are what a user can
// change: a sleep or a library call belongs to the line that made it, and an operation ends its
// path. Own time is that on the CPU, less spin-waiting, plus that asleep or in I/O. It leaves out
// preemption, which says more about the machine than about the program.
#pragma once

#include "analysis/parallel/sites.h"

// The first path of each kind stands for all of it.
struct path_kinds {
    size_t line;
    size_t call;
};

struct path {
    size_t parent; // a smaller index; path 0 is above all others
    size_t depth;
    // Among ranks, the lines of a function that have the same parent are of one call. Threads reach
    // the same code by different callers, so among them parents do not count.
    struct path_kinds among_ranks, among_threads;
    profile_id function; // of an operation, these three are those of its caller's path
    profile_id file;
    unsigned line;
    const struct site *site; // not NULL for an operation
};

// What a calling context of the profile is part of.
struct context_place {
    size_t path;
    profile_id caller; // the innermost context with a frame of the program's own
    bool in_runtime;   // it is in an operation, though maybe at no known site
};

struct effort {
    size_t path;
    double samples;
    double cpu_seconds;
    double blocked_seconds;
    // With preemption, and cut down so that a worker's add up to no more than its measured
    // computation. 0 in an operation.
    uint64_t computation_ns;
};

typedef ARRAY(struct effort) effort_list;

struct paths {
    ARRAY(struct path) all;
    struct context_place *places; // by context id
    effort_list *efforts;         // by worker; a path may be there more than once
    size_t worker_count;
};

void paths_init(struct paths *paths, const struct profile *profile, const struct team *team,
                const site_list *sites);
void paths_deinit(struct paths *paths);

// By how many lines `first` comes before `second` in the innermost function where the two part,
// whose depth is also given. 0 if it does not come before it, or if there is no such function.
unsigned paths_lines_before(const struct paths *paths, size_t first, size_t second, size_t *depth);

// The CPU time that one of these samples stands for. It exceeds the period when threads give up the
// CPU so often that the kernel's tick seldom meets them.
double sample_seconds(const struct profile *profile, double cpu_seconds, double samples);

// Whether the sampled time of one of `tried` workers lies above the mean of `others` more by more
// than chance explains, with samples of `sample` seconds.
bool exceeds_chance(double seconds, double mean, double sample, size_t tried, size_t others);
