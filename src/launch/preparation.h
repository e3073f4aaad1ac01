// What must be settled before a job is measured, with a launcher or without.
#pragma once

#include "launch/launch.h"
#include "sources/counters.h"

// Decides between hardware and exact counts, in `job->counters`.
MUST_USE struct error *prepare_source(const struct launch_options *options, struct job *job,
                                      struct counter_session **counters);
MUST_USE struct error *prepare_checkpoint_interval(uint64_t *interval_ns);
// Copies into the job what the options ask for.
void prepare_job(struct job *job, const struct launch_options *options,
                 const struct output *output);
// Raises this process's soft limits, which were meant for the program.
void prepare_own_limits(void);
