// A stretch of one process and its descendants that gets a profile of its own, while the run goes
// on: a cell of a notebook. What the collector has at its start is noted, and subtracted at its
// end.
#pragma once

#include "collect/code/code_counts.h"
#include "collect/image.h"
#include "collect/job.h"
#include "collect/sampling/sample_baseline.h"

struct cell {
    int32_t pid;
    uint64_t start_ns;
    struct rusage usage; // at the start
    // Of the members that have ended:
    image_list images;
    struct code_counts *code_counts;
    // The rest is private.
    struct map pids;
    struct map baseline_by_reader;
    ARRAY(struct ledger_baseline *) baselines;
    struct sample_baseline *samples;
    struct map counters;
};

// `sampler` may be NULL.
struct cell *cell_create(int32_t pid, const struct rusage *usage, const struct sampler *sampler,
                         struct counter_session *counters);
void cell_destroy(struct cell *cell);

// Makes the ledger a member if its process or its parent is one. Call it for those that are open
// at the start, parents first, and for each later one before it is first refreshed.
void cell_consider(struct cell *cell, const struct ledger_reader *reader);
bool cell_has_member(const struct cell *cell, const struct ledger_reader *reader);
// For a member that has been read for the last time. It changes the reader and the counts.
void cell_harvest(struct cell *cell, struct ledger_reader *reader, struct ledger_counts *counts,
                  const struct generated_code *generated, const struct job *job,
                  struct ledger_reading reading);

// Leaves only the cell's samples, once all its members have been harvested.
void cell_narrow_samples(const struct cell *cell, struct sampler *sampler);
// The same for a counter's reading.
struct counter_reading cell_narrow_reading(const struct cell *cell, struct counter_reading reading);
