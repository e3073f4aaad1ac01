// Describes the machine and the settings under which a program runs, so that runs can be told
// apart.
#pragma once

#include "collect/job.h"
#include "profile/writer.h"

#define QUERY_PERSONALITY 0xffffffff

// Whether the programs that this process starts get a random layout.
bool addresses_are_randomized(void);

// The job that holds `context` frees it.
void run_context_gather(struct run_context *context);
// Adds the host and its settings.
profile_id run_context_write(const struct run_context *context, struct profile_writer *writer);
