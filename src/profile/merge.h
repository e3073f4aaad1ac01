// Joins the profiles of a job's nodes into one.
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/error.h"

struct profile_merge {
    char *const *parts;
    size_t part_count;
    bool first_leads; // it is the run around the launcher, and so has the job's command and status
    bool mixes_jobs;  // the parts need not be of one job
    // Results
    size_t left_out; // parts that cannot be read; notes in the profile name them
    bool has_all_ranks;
};

// It reads one part at a time, and keeps in memory only what parts can have in common. It fails if
// no part can be read, if they are of different jobs, or if two hold the same process.
MUST_USE struct error *profile_merge(struct profile_merge *merge, const char *path);

// The job that the profile at `path` is of, or NULL.
char *profile_job_of(const char *path);
