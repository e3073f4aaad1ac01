// Threads that sleep until they are given a job.
#pragma once

#include "base/error.h"

struct team;

typedef void team_job(void *context, unsigned member);

MUST_USE struct error *team_create(unsigned size, struct team **team);
// It may be NULL.
void team_destroy(struct team *team);

// Returns when the first `members` have each done the job.
void team_run(struct team *team, unsigned members, team_job *job, void *context);
