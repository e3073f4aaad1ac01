// Opens a profile that anyone may have written. Private to this folder.
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

struct profile_input {
    sqlite3 *database; // read-only; it runs no view, trigger or virtual table of the file's
    unsigned format;
    ARRAY(const char *) tables;     // that the file has
    struct arena arena;             // keeps their names, and the texts of queries
    ARRAY(const char *) name_parts; // by their ids, less 1; see name_parts.h
    bool has_damaged_name_part;
};

// The caller closes it, after an error too. Errors do not name the file.
MUST_USE struct error *input_open(struct profile_input *input, const char *path);
void input_close(struct profile_input *input);

bool input_has_table(const struct profile_input *input, const char *name);

// The name of an SQLite file system that takes no locks, and paths as long as the kernel does.
const char *profile_file_system(void);

// For CLEANUP.
static inline void statement_cleanup(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}
