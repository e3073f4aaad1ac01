// Copies the rows of one part after another into a profile, with their ids renumbered. It follows
// the schema, so a new column needs no change here, and a new table one rule. Private to this
// folder.
#pragma once

#include <sqlite3.h>

#include "profile/writer.h"

struct row_merger;

struct row_merger *row_merger_create(struct profile_writer *writer);
void row_merger_destroy(struct row_merger *merger);

// Fails, with nothing copied, unless the part has our tables.
MUST_USE struct error *row_merger_check(const struct row_merger *merger, sqlite3 *part);
// After a failure, some of the part's rows are in the profile.
MUST_USE struct error *row_merger_add(struct row_merger *merger, sqlite3 *part);
// Writes the sums.
void row_merger_finish(struct row_merger *merger);

bool row_merger_has_rule(const char *table);
