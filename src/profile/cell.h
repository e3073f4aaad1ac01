// The value of one column of a row, as the file has it. Private to this folder.
#pragma once

#include <stddef.h>
#include <stdint.h>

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
