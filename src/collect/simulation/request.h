// What a run was asked to simulate, and how its processes are told.
#pragma once

#include "simulate/setup.h"

// No pointers, so that the journal can store it as it is. Zeros ask for the default.
struct simulation_request {
    enum simulation_choice {
        SIMULATE_AUTO, // only as a request: sampled with exact counts, unless the run is traced
        SIMULATE_OFF,
        SIMULATE_SAMPLED,
        SIMULATE_FULL,
    } choice;
    struct cache_shape caches[CACHE_LEVELS]; // with no ways: this machine's
    // Once it has been announced:
    enum cache_origin {
        CACHES_OF_MACHINE,
        CACHES_GIVEN,
        CACHES_ASSUMED,
    } origin;
    struct cache_shape tlb;
    uint32_t sharers;
};

struct job;
struct job_folder;

// "off", "sampled" or "full".
bool simulation_choice_parse(const char *name, enum simulation_choice *choice);
const char *simulation_choice_name(enum simulation_choice choice);

static inline bool simulation_is_on(const struct simulation_request *request)
{
    return request->choice >= SIMULATE_SAMPLED;
}

// Leaves the setup in the folder, before any process of the job starts.
void simulation_announce(const struct job_folder *folder, struct job *job);
// Gives each of the `ranks` on this node its share of the last level.
void simulation_share(const struct job_folder *folder, struct job *job, unsigned ranks);
