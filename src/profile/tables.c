#include "profile/tables.h"

#include <float.h>

#include "base/macros.h"

#define LARGEST_FIGURE 1e30

// Within a table's block below, `row` names the type of its rows.
#define PLACE(member)                                     \
    {                                                     \
        offsetof(row, member), sizeof(((row *)0)->member) \
    }
// clang-format off
#define TYPE_OF(member) _Generic(((row *)0)->member, \
    bool: MEMBER_BOOL,                               \
    int: MEMBER_INT,                                 \
    unsigned: MEMBER_UNSIGNED,                       \
    int64_t: MEMBER_INT64,                           \
    uint64_t: MEMBER_INT64,                          \
    float: MEMBER_FLOAT,                             \
    double: MEMBER_DOUBLE,                           \
    long double: MEMBER_LONG_DOUBLE,                 \
    const char *: MEMBER_TEXT,                       \
    const void *: MEMBER_BLOB)
// clang-format on

// The traits of a column.
#define REFERS_TO(table) .is_reference = true, .target = PROFILE_TABLE_##table
#define OPTIONAL .is_optional = true
#define NULL_IF_NEGATIVE .is_null_if_negative = true
#define NULL_UNLESS(member) .null_unless = PLACE(member)
#define KEY .is_key = true
#define SUMMED .is_summed = true
#define SORTED .is_sorted = true
#define IN_PARTS .is_in_parts = true
#define WITHIN(low, high) .least = (low), .most = (high)
#define FIGURE WITHIN(0, LARGEST_FIGURE)
#define REAL_IF(member) .real_if = PLACE(member)
#define SIZE_IN(member) .blob_size = PLACE(member)
#define LEFT_ON_DISK(member) .row_number = PLACE(member)

enum {
    UNNUMBERED,
    NUMBERED,
};

const struct table *table_of(enum profile_table table)
{
#define COLUMN(member, its_name, sql_type, ...) \
    {.name = #its_name, .type = TYPE_OF(member), .offset = offsetof(row, member), __VA_ARGS__},
#define SCHEMA(name, row_type, ids, merging, ...)                                                 \
    case PROFILE_TABLE_##name: {                                                                  \
        typedef row_type row;                                                                     \
        static const struct column columns[] = {__VA_ARGS__};                                     \
        _Static_assert(COUNT_OF(columns) <= MOST_COLUMNS, #name " has too many columns");         \
        static const struct table described = {#name,   sizeof(row),      ids, MERGING_##merging, \
                                               columns, COUNT_OF(columns)};                       \
        return &described;                                                                        \
    }
    switch (table) {
#include "profile/tables.def"
    default:
        __builtin_unreachable();
    }
}

uint32_t table_sums(const struct table *table)
{
    uint32_t sums = 0;
    for (size_t i = 0; i < table->column_count; i++)
        sums |= (uint32_t)table->columns[i].is_summed << i;
    return sums;
}

uint32_t table_key(const struct table *table)
{
    uint32_t named = 0, all = (1U << table->column_count) - 1;
    for (size_t i = 0; i < table->column_count; i++)
        named |= (uint32_t)table->columns[i].is_key << i;
    return named ?: all & ~table_sums(table);
}

struct error *table_damage(const struct table *table)
{
    return error_create("it is damaged (a row of %s is impossible)", table->name);
}
