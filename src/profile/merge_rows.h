// Copies the rows of one part after another into a profile, with their ids renumbered, as
// tables.def says. It leaves out the run and its command. Private to this folder.
#pragma once

#include "profile/input.h"
#include "profile/writer.h"

struct row_merger;

struct row_merger *row_merger_create(struct profile_writer *writer);
void row_merger_destroy(struct row_merger *merger);

// After a failure, some of the part's rows are in the profile.
MUST_USE struct error *row_merger_add(struct row_merger *merger, struct profile_input *part);
// Writes the sums.
void row_merger_finish(struct row_merger *merger);
