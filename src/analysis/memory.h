// The memory traffic of a run's hosts, and the part of it that can be laid on the program.
#pragma once

#include "analysis/subject.h"
#include "analysis/traffic.h"

struct host_traffic {
    profile_id host;
    struct memory_traffic traffic;
};

// A function's part of the traffic in the stretches of the run in which it had the cores.
struct traffic_claim {
    double dram_bytes;
    double cpu_seconds;
    double alone_seconds; // each stretch's, times its share of that stretch
};

struct memory {
    ARRAY(struct host_traffic) hosts; // one for each, measured or not
    double busy_cpus;                 // of one host, as a mean over the run
    struct traffic_claim *claims;     // by function id; NULL if nothing was measured
};

// Fills in the analysis's `memory`, once it has its scopes.
void memory_build(struct analysis *analysis);
void memory_deinit(struct memory *memory);

bool memory_is_measured(const struct memory *memory);
// What all hosts moved beyond their background. It is absent if that is noise.
struct reading memory_dram_bytes(const struct memory *memory);

// An estimate of one function's part of those bytes: what moved while it had the cores nearly to
// itself. It is absent for a function that mostly shared them. With a `function` of 0, or one that
// has no record over time, the whole run is one stretch.
struct reading memory_dram_bytes_of(const struct analysis *analysis, profile_id function,
                                    double cpu_seconds);
