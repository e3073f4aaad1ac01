// Turns what the bursts saw of an access or a branch into rates for each execution, with the most
// by which each may be off. The bounds are against a full simulation, not against hardware.
#pragma once

#include <stdbool.h>

#include "simulate/observed.h"

enum simulated_quantity {
    SIMULATED_L1_MISSES,
    SIMULATED_L2_MISSES,
    SIMULATED_LAST_MISSES,
    SIMULATED_HALF_LAST_MISSES, // if others took half of that cache
    SIMULATED_WRITTEN_BYTES,
    SIMULATED_TLB_MISSES,
    // Of the first three, those of accesses that only write. They are not kept by code.
    SIMULATED_L1_STORE_MISSES,
    SIMULATED_L2_STORE_MISSES,
    SIMULATED_LAST_STORE_MISSES,
    SIMULATED_MISPREDICTIONS, // the one that is of branches, not of accesses
    SIMULATED_QUANTITIES
};

static inline bool is_of_stores(enum simulated_quantity quantity)
{
    return quantity >= SIMULATED_L1_STORE_MISSES && quantity <= SIMULATED_LAST_STORE_MISSES;
}

struct rate {
    bool is_known;
    double value;
    double bound;
};

struct simulated_rates {
    struct rate of[SIMULATED_QUANTITIES];
    double l2_conflicts; // the part of the L2 misses that a cache without sets would not have
};

// A burst that is too short to fill the last level guesses its misses there, mostly too high. The
// accesses that longer bursts have seen too show by how much. These are sums of misses.
struct cold_check {
    double measured;  // of the accesses that both kinds of burst saw
    double guessed;   // of the same
    double unchecked; // guessed of the others
};

// `times` is how often the access ran in all.
void cold_check_add(struct cold_check *check, const struct observed_access *access, double times);

struct simulated_rates rates_of_access(const struct observed_access *access,
                                       const struct cold_check *check, bool is_full);
struct simulated_rates rates_of_branch(const struct observed_branch *branch, bool is_full);
