// Makes the profile in the job's folder and takes it to the output. The folder is usually in
// memory, so the profile can be laid out unseen while the program runs, and it outlasts a full
// disk.
#pragma once

#include "collect/collection.h"
#include "collect/output.h"

// Where the finished profile lies in the folder.
char *delivery_staged_path(const struct job_folder *folder);

// A writer for delivery_complete, or NULL.
struct profile_writer *delivery_prepare(const struct job_folder *folder);

// Writes a finished collection to `output`, and gives the `*path` of the result. It takes over
// `writer`, which may be NULL.
MUST_USE struct error *delivery_complete(struct collection *collection,
                                         struct profile_writer *writer, const struct output *output,
                                         char **path);
// The same for a profile that is staged already.
MUST_USE struct error *delivery_pass_on(const struct job_folder *folder,
                                        const struct output *output, char **path);

// Writes a finished copy of a collection to a new file.
MUST_USE struct error *delivery_snapshot(struct collection *collection, const char *path);
// The same, with `early` as the note if the run has not ended.
MUST_USE struct error *delivery_write(struct collection *collection, const char *path,
                                      const char *early);
