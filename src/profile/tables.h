// The schema as data: tables, their columns, and which of those refer to rows of which table.
// Private to this folder.
//
// A column refers to a table if it says REFERENCES, or if it has the table's name.
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

struct table;

struct column {
    const char *name;
    const struct table *target; // or NULL
};

struct table {
    const char *name;
    const char *select; // the query for all of it
    size_t index;
    bool has_id; // its first column, by which others refer to it
    ARRAY(struct column) columns;
};

struct tables {
    struct arena arena;
    ARRAY(struct table *) all; // each after the others that it refers to
};

// Gives SQLITE_DONE, or the status of a failure, which leaves no tables.
int tables_init(struct tables *tables, sqlite3 *database);
void tables_deinit(struct tables *tables);

// Fails unless `database` has these tables, with the same columns.
MUST_USE struct error *tables_check(const struct tables *tables, sqlite3 *database);
