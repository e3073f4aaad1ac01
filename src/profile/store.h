// The file under a profile writer: its life, and the insertion of rows. Private to this folder.
#pragma once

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

static inline struct cell real_cell(double value)
{
    return (struct cell){.type = CELL_REAL, .real = value};
}

static inline struct cell text_cell(const char *text)
{
    return text ? (struct cell){.type = CELL_TEXT, .bytes = text} : NO_CELL;
}

// Takes a cell for each column but the id, and gives the row's number, which is its id. The row may
// wait in memory for others of its table.
profile_id store_insert(struct profile_writer *writer, enum profile_table table,
                        const struct cell *cells);
// Inserts the row unless one with the same key was interned before. That one then gains its sums.
profile_id store_intern(struct profile_writer *writer, enum profile_table table,
                        const struct cell *cells);
// Runs any statement, after all rows so far are in their tables. No row with sums may be interned
// afterwards. It is prepared once for the address of `sql`.
void store_execute(struct profile_writer *writer, const char *sql, const struct cell *cells,
                   size_t count);

// The hash of the cells that have their bit set in `key`.
uint64_t cells_hash(uint64_t seed, const struct cell *cells, uint32_t key);
