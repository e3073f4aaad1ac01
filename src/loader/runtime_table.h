// data/runtimes.txt, as the measured process reads it: which libraries have an adapter.
#pragma once

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/raw_text.h"

// What the agent and the translator call in libfathom, before the initializer of a library that the
// table lists.
#define RUNTIME_ADAPT_NAME "fathom_private_adapt"

struct runtime_table {
    char root[PATH_MAX]; // of the installation, ending in a slash; empty until the table is read
    char text[8192];
};

struct runtime_row {
    size_t next; // 0 before the first row
    char adapter[64];
    char symbol[128];
};

// `helper` is the path of a file in libexec/fathom. A table that cannot be read is empty.
void runtime_table_read(struct runtime_table *table, const char *helper);
// Moves to the next row whose prefixes fit the file's name. False if there is none.
bool runtime_table_next(const struct runtime_table *table, const char *path,
                        struct runtime_row *row);

static inline bool runtime_table_lists(const struct runtime_table *table, const char *path)
{
    struct runtime_row row;
    row.next = 0;
    return runtime_table_next(table, path, &row);
}

// Loads libfathom and lets it adapt the library that holds `address`. It runs as the program's
// code, and is given the loader's functions since the translator has no libc.
void runtime_table_adapt(const struct runtime_table *table, const void *address,
                         void *(*open)(const char *, int), void *(*find)(void *, const char *));

// The path by which to load a library of the installation. In a container it leads to the
// descriptor that is returned, for the caller to close. Otherwise the result is -1.
long runtime_table_locate(const char *root, const char *relative, char path[PATH_MAX]);
