// Finds what a run that was killed, or still goes on, has saved in place of its profile.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct unfinished {
    char *path; // a checkpoint or a job's folder of parts; NULL if nothing was found
    bool is_parts;
    int64_t time_ns; // of the last that was saved
};

// The last run to be saved for `path`, which is an output or a folder of parts.
struct unfinished unfinished_find(const char *path);
void unfinished_deinit(struct unfinished *run);

// Gives the path of a profile with all that the run has saved. It gathers the parts if need be.
MUST_USE struct error *unfinished_profile(const struct unfinished *run, char **path);
