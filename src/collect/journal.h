// A file in the job's folder that holds what the collector knows and the ledgers do not, or no
// longer do. With it, a profile can be made after the collector has died.
#pragma once

#include "collect/image.h"
#include "collect/job_folder.h"

// Each is added whole or not at all. A later job replaces an earlier one.
MUST_USE struct error *journal_add_job(const struct job_folder *folder, struct job *job);
MUST_USE struct error *journal_add_images(const struct job_folder *folder, image_list *images,
                                          size_t first);

// Reads up to the first damaged entry. The error's number is ENOENT if there is no journal. The
// caller deinits both after a failure too.
MUST_USE struct error *journal_read(const struct job_folder *folder, struct job *job,
                                    image_list *images);
