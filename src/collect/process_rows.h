// Writes one process into a profile: its threads, its counts, and what they lack.
#pragma once

#include "base/map.h"
#include "collect/process.h"
#include "collect/sampling/sampler.h"

struct trace_rows;

struct process_rows {
    struct profile_writer *writer;
    profile_id host;
    const struct job *job;
    const struct cell *cell; // if the profile is of one
    struct trace_rows *trace;
    struct sampler_output *samples; // or NULL
    struct simulated_sum simulated; // of the processes so far
    struct map ids;                 // of the rows written so far
};

// Returns whether nothing that should have been measured is missing.
bool process_rows_add(struct process_rows *rows, const struct process *process);

// The latest process with that pid or, with a `tid`, that thread of it. False if there is none.
bool process_rows_find(const struct process_rows *rows, int32_t pid, int32_t tid,
                       struct profile_scope *scope);

void process_rows_add_counter(struct profile_writer *writer, struct profile_scope scope,
                              const struct counter_reading *counter);
