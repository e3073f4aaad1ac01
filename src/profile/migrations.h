// Gives the tables of a profile of any format as those of today's, without writing anything.
// Private to this folder.
#pragma once

#include "profile/input.h"

// How the rows of a table of format `to` follow from the tables of the format before it.
struct migration {
    unsigned to;
    const char *table;
    // A SELECT. In it, {NAME} is a table of the format before, and {NAME COLUMN...} is the same
    // with NULL for those of the columns that it lacks.
    const char *query;
};

// The last has no table.
extern const struct migration profile_migrations[];

// What can follow FROM to give the table's rows as they are in `format`, or NULL if the profile has
// no such table. The text lasts as long as the input.
const char *migrated_table(struct profile_input *input, const struct migration *migrations,
                           unsigned format, const char *table);

// The same rows, with a column of NULLs if they have none of that name.
const char *rows_with_column(struct profile_input *input, const char *rows, const char *column);
