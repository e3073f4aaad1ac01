// Makes a profile from a job folder that was left behind.
#pragma once

#include "collect/image.h"
#include "collect/job_folder.h"
#include "collect/output.h"

struct recovery {
    char *path;         // of the profile
    bool still_running; // the folder was kept, so that the rest can be had later
};

// Writes to `named`, or else to a new file where the run would have put it, and removes the folder.
MUST_USE struct error *recovery_run(const char *folder_path, const char *named,
                                    struct recovery *recovery);

// Writes the profile of `job`, as its folder's journal has it, and leaves the folder.
MUST_USE struct error *recovery_deliver(const struct job_folder *folder, struct job *job,
                                        image_list *images, const struct output *output,
                                        struct recovery *recovery);

// For a launcher whose collector has died. The folder is left to the caller.
MUST_USE struct error *recovery_take_over(const struct job_folder *folder,
                                          const struct outcome *outcome,
                                          const struct output *output, char **path);
