// The parts that jobs have left unmerged, as a user names them.
#pragma once

#include "base/error.h"
#include "collect/job.h"

// One job's.
struct leftover {
    char *id;     // NULL if no part tells
    char *folder; // NULL if only files were named
    text_list files;
    bool has_lead;
    bool has_checkpoints;
    bool is_running;
};

typedef ARRAY(struct leftover) leftover_list;

// `paths` ends with NULL. Each is a folder of parts, the output beside one, or a profile.
MUST_USE struct error *leftovers_find(leftover_list *jobs, char *const *paths);
void leftovers_deinit(leftover_list *jobs);

// If `path` cannot be read because it is, or has left, a folder of parts, adds what to do to
// `error`.
MUST_USE struct error *leftovers_hint(struct error *error, const char *path);

struct leftover_result {
    char *path;
    size_t left_out;
    bool is_complete;
};

// Writes to `named`, or else where the job would have. Its folder is removed if the profile is
// complete, unless the caller `keeps` it.
MUST_USE struct error *leftover_merge(const struct leftover *job, const char *named, bool keeps,
                                      struct leftover_result *result);
