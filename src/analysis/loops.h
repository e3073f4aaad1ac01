// The loops of the source, with their time and counts. A loop's own figures leave out the loops
// inside it and the functions that it calls, and take in those that were inlined into it.
#pragma once

#include "analysis/accesses.h"
#include "base/calibration.h"

// One of the loops that the compiler made of a loop of the source.
struct loop_version {
    const struct profile_compiled_loop *compiled;
    struct times self;
};

// Why a hot loop has no finding.
struct loop_verdict {
    const char *kind; // docs/findings.md lists them; NULL if it has no verdict
    const char *message;
};

// Where a hot loop's own time goes, in seconds, by the models of the core and the caches.
struct loop_account {
    bool is_known;
    double core; // with the data in L1 and the branches predicted
    double branches;
    double tlb;
    double levels[MEMORY_LEVELS]; // for the lines that come from each level beyond L1
    double other;                 // the kernel's part, and what the models do not explain
};

struct loop {
    struct code_row row; // at its first line; of `total`, only the time on the CPU is known
    const struct profile_loop *source;
    struct loop *parent;                   // around its busiest version, or NULL
    const struct loop *next_of_function;   // in the order of `all`, or NULL
    ARRAY(struct loop_version *) versions; // the busiest first
    // Where most of its work is done, in its own function and outside system headers.
    profile_id busiest;
    bool is_counted; // it has the next two
    uint64_t entries;
    uint64_t iterations;
    bool has_total;
    unsigned vector_bits; // the widest that all CPUs that ran it have; 0 if unknown
    access_list accesses; // its own, those with the most misses first
    ARRAY(int) ranks;     // that were seen to run it, in order
    struct loop_verdict verdict;
    struct loop_account account;
};

struct loops {
    ARRAY(struct loop *) all;               // most work first
    struct loop *by_id;                     // of the profile's `loops`
    struct loop_version *versions;          // by the id of the profile's `compiled_loops`
    const struct loop **first_of_functions; // by their ids
    // By the id of a context: the innermost loop around its instruction, or NULL.
    const struct loop_version **of_contexts;
};

// Fills in the analysis's `loops`, once it has its code.
void loops_build(struct analysis *analysis);
void loops_deinit(struct loops *loops);

// That of the innermost loop around an instruction, or NULL.
const struct loop_version *loops_version_at(const struct analysis *analysis, profile_id module,
                                            uint64_t address);

// Whether it ran more than its counts say: natively, or on a host that did not record it.
bool loop_is_partial(const struct loop *loop);

// Why the profile has no loops, or NULL if it has some.
const char *loops_why_none(const struct analysis *analysis);
