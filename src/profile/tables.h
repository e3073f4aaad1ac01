// What tables.def says of each table and column, as data. Private to this folder.
#pragma once

#include "base/error.h"
#include "profile/rows.h"

// The type of the member that holds a column.
enum member_type {
    MEMBER_BOOL,
    MEMBER_INT,
    MEMBER_UNSIGNED,
    MEMBER_INT64, // also unsigned, which is stored with the same bits
    MEMBER_FLOAT,
    MEMBER_DOUBLE,
    MEMBER_LONG_DOUBLE, // stored as an unsigned integer, or as a real
    MEMBER_TEXT,
    MEMBER_BLOB,
};

// Where a member is in its row. With no size, there is no such member.
struct place {
    uint16_t offset;
    uint8_t size;
};

struct column {
    const char *name;
    enum member_type type;
    enum profile_table target; // of a reference
    uint16_t offset;
    bool is_reference;
    bool is_optional;
    bool is_null_if_negative;
    bool is_key;
    bool is_summed;
    bool is_sorted;
    bool is_in_parts;
    struct place null_unless;
    struct place real_if;    // the bool that says how a long double is stored
    struct place blob_size;  // a size_t
    struct place row_number; // if a blob is left on disk, the int64_t by which it can be found
    double least, most;      // both 0 if any value may be
};

enum merging {
    MERGING_APPEND,
    MERGING_UNITE,
    MERGING_RUN,
};

struct table {
    const char *name;
    size_t row_size;
    bool is_numbered; // it has a column `id` before those below
    enum merging merging;
    const struct column *columns;
    size_t column_count;
};

enum {
    // So that a word has a bit for each, and a batch of rows stays within the 999 parameters of
    // older SQLites.
    MOST_COLUMNS = 30
};

// Each table follows those that it refers to.
const struct table *table_of(enum profile_table table);

// A bit for each column that must be equal for two rows to be the same.
uint32_t table_key(const struct table *table);
// A bit for each column that is SUMMED.
uint32_t table_sums(const struct table *table);

MUST_USE struct error *table_damage(const struct table *table);

static inline bool column_is_nullable(const struct column *column)
{
    return column->is_optional || column->is_null_if_negative || column->null_unless.size;
}
