// The run so far, saved beside its output as NAME.checkpoint-TAG.fathom.
//
// A run with one collector writes that file itself. In a job with parts, each collector saves its
// own among the parts, and the last to do so gathers them all in that file.
#pragma once

#include "collect/collection.h"

// For a copy of the collector, which SIGTERM ends without leaving a file beside the output.
// `gap_ns` is the time since the last checkpoint.
MUST_USE struct error *checkpoint_write(struct collection *collection, uint64_t gap_ns);

// Where a job that has no parts is saved. The job must have an output.
char *checkpoint_path(const struct job *job);
// Removes the job's checkpoint, gathered or not.
void checkpoint_remove(const struct job *job);
// A pattern for glob() that matches the checkpoints of all runs with this output.
char *checkpoint_pattern(const char *output);

// Where the parts in a job's `folder` are gathered.
char *checkpoint_path_of_parts(const char *folder);
// Brings that file up to date with the parts. It has the time of the newest.
MUST_USE struct error *checkpoint_gather(const char *folder);
// The same, unless the job has so many nodes that this is better left to whoever reads it.
void checkpoint_gather_if_cheap(const struct job *job);
void checkpoint_remove_gathered(const char *folder);
