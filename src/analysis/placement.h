// Where each process and thread ran, and the findings on that.
#pragma once

#include "analysis/analysis.h"

// A process, with the sum of its threads, or one thread.
struct placed {
    const struct profile_process *process;
    const struct profile_thread *thread;            // NULL for the process
    const struct profile_process_placement *memory; // NULL for a thread, or if unknown
    bool was_seen;                                  // else the rest is unknown
    struct profile_thread_placement cpus;
};

struct placements {
    struct arena arena;
    ARRAY(struct placed) all; // by rank; each process is followed by its threads
};

void placements_init(struct placements *places, const struct analysis *analysis);
void placements_deinit(struct placements *places);

// Why a place lacks some of its figures, or NULL.
const char *placed_why_unknown(const struct placed *place);

// Adds shared_core and remote_memory to the findings.
void placement_find(struct analysis *analysis);
