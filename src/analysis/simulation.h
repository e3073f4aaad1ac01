// What stands in for a PMU in a run with exact counts: the simulation, and cycles by the clock.
#pragma once

#include "analysis/subject.h"

struct simulation {
    bool is_sampled;    // in bursts
    bool is_full;       // which stretches all times, and by how much is not known
    const char *caches; // as --caches spells them, or NULL
    double clock_hz;    // the mean over all hosts; 0 if the run's cycles are not estimated
};

// Fills in the analysis's `simulation`, once it has its scopes.
void simulation_build(struct analysis *analysis);

// The subject's CPU time, without what the simulation has added to it.
struct reading simulation_own_seconds(const struct subject *subject);
// These two need a `clock_hz`. subject_reading turns to them where no cycles were counted.
struct reading simulation_clock(const struct subject *subject);
struct reading simulation_cycles(const struct subject *subject);

// Whether the reading is such cycles, or is built on them.
static inline bool reading_is_by_clock(struct reading reading)
{
    return reading_is_present(reading) && reading.source == READING_SAMPLED && reading.estimate;
}
