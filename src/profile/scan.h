// Passes over the rows of a table, as today's format has them. Private to this folder.
#pragma once

#include "profile/input.h"
#include "profile/tables.h"

enum {
    SCAN_SORTED = 1,       // by the columns that are SORTED
    SCAN_LEAVES_BLOBS = 2, // gives only the size of a blob that is LEFT_ON_DISK
};

// Takes a value for each column, and then the row's id if it has one, or its number if a blob was
// left. The values last for the call. False ends the scan, which is no error.
typedef bool row_visitor(void *context, sqlite3_value **values);

// A table that the profile lacks has no rows, and a column that it lacks is NULL if it may be.
MUST_USE struct error *table_scan(struct profile_input *input, const struct table *table,
                                  unsigned options, row_visitor *visit, void *context);
