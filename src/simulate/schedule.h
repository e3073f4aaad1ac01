// When to simulate. Bursts are a function of the clock alone, so all threads and ranks of a job
// take them at the same moments without a word between them.
//
// Time since the origin is cut into slots, and a slot has one burst, at a pseudo-random place so
// that it keeps no step with the program. As the job grows older, fewer slots are used. Those are a
// subset of the earlier ones, so nodes that disagree a little about the job's age still coincide.
#pragma once

#include "simulate/setup.h"

enum burst_kind {
    BURST_DETAILED, // short; every access goes through every model
    BURST_FILTERED, // long enough to fill the last level; one line in 64 is followed
};

struct burst {
    enum burst_kind kind;
    bool is_long; // it lasts for several time steps of most programs
    uint64_t start_ns;
    uint64_t end_ns;
};

// The burst that is under way at `now_ns`, or else the next.
struct burst schedule_next_burst(const struct simulation_setup *setup, uint64_t now_ns);
