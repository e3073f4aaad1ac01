// The file under a profile writer: its life, and the insertion of rows. Private to this folder.
#pragma once

#include <sqlite3.h>

#include "profile/writer.h"

struct cell {
    enum {
        CELL_NULL,
        CELL_INTEGER,
        CELL_REAL,
        CELL_TEXT,
        CELL_BLOB,
    } type;
    union {
        int64_t integer;
        double real;
        const void *bytes;
    };
    size_t size; // of a blob
};

#define NO_CELL ((struct cell){.type = CELL_NULL})

static inline struct cell integer_cell(int64_t value)
{
    return (struct cell){.type = CELL_INTEGER, .integer = value};
}

static inline struct cell unsigned_cell(uint64_t value)
{
    return integer_cell((int64_t)value);
}

static inline struct cell real_cell(double value)
{
    return (struct cell){.type = CELL_REAL, .real = value};
}

// For ids, times and the like, where 0 means unknown.
static inline struct cell nonzero_cell(int64_t value)
{
    return value ? integer_cell(value) : NO_CELL;
}

static inline struct cell text_cell(const char *text)
{
    return text ? (struct cell){.type = CELL_TEXT, .bytes = text} : NO_CELL;
}

// `into` is a string literal, such as "file(path)": its address names the prepared statement.
#define CELLS(...) \
    (const struct cell[]){__VA_ARGS__}, COUNT_OF(((const struct cell[]){__VA_ARGS__}))
#define INSERT(writer, into, ...) store_insert(writer, into, CELLS(__VA_ARGS__))
#define EXECUTE(writer, sql, ...) store_execute(writer, sql, CELLS(__VA_ARGS__))
#define INTERN(writer, into, ...) store_intern(writer, into, CELLS(__VA_ARGS__))

profile_id store_insert(struct profile_writer *writer, const char *into, const struct cell *cells,
                        size_t count);
// Inserts the row unless the same one was interned before.
profile_id store_intern(struct profile_writer *writer, const char *into, const struct cell *cells,
                        size_t count);
// Runs any statement, which is prepared once for the address of `sql`.
void store_execute(struct profile_writer *writer, const char *sql, const struct cell *cells,
                   size_t count);

sqlite3 *store_database(const struct profile_writer *writer);
// Makes the writer fail if that is the status of a failed call on its database.
void store_check(struct profile_writer *writer, int status);
// Folds a cell into the hash of a row.
uint64_t cell_hash(uint64_t hash, const struct cell *cell);
