// The lists of a `struct profile`, by their tables. Private to this folder.
#pragma once

#include "profile/reader.h"
#include "profile/table_reader.h"

// Reads the tables up to `last` into a zeroed profile, and sets its `run`.
MUST_USE struct error *profile_read_lists(struct profile *profile, struct profile_input *input,
                                          enum profile_table last);
void profile_deinit(struct profile *profile);

// A reader for the tables that are read on demand, whose rows refer to those of `profile`.
struct table_reader profile_further_reader(const struct profile *profile, struct arena *arena);
