// Turns the struct of any row into the cells of its table.
#include "profile/store.h"
#include "profile/tables.h"

#define AT(type, row, offset) (*(type const *)((row) + (offset)))

static bool is_set(const char *row, struct place member)
{
    return memcmp(row + member.offset, &(uint64_t){0}, member.size) != 0;
}

static struct cell integer_or_null(const struct column *column, int64_t value)
{
    bool is_null = value == 0 ? column->is_optional : value < 0 && column->is_null_if_negative;
    return is_null ? NO_CELL : integer_cell(value);
}

static struct cell real_or_null(const struct column *column, double value)
{
    return value == 0 && column->is_optional ? NO_CELL : real_cell(value);
}

static struct cell text_or_id(struct profile_writer *writer, const struct column *column,
                              const char *text)
{
    // A name that is NULL is read as an empty one.
    if (column_is_nullable(column) && (!text || (column->is_reference && !*text)))
        return NO_CELL;
    struct cell cell = text_cell(text ?: "");
    return column->is_reference ? integer_cell(store_intern(writer, column->target, &cell)) : cell;
}

static struct cell cell_of(struct profile_writer *writer, const struct column *column,
                           const char *row)
{
    size_t at = column->offset;
    if (column->null_unless.size && !is_set(row, column->null_unless))
        return NO_CELL;
    switch (column->type) {
    case MEMBER_BOOL:
        return integer_or_null(column, AT(bool, row, at));
    case MEMBER_INT:
        return integer_or_null(column, AT(int, row, at));
    case MEMBER_UNSIGNED:
        return integer_or_null(column, AT(unsigned, row, at));
    case MEMBER_INT64:
        return integer_or_null(column, AT(int64_t, row, at));
    case MEMBER_FLOAT:
        return real_or_null(column, AT(float, row, at));
    case MEMBER_DOUBLE:
        return real_or_null(column, AT(double, row, at));
    case MEMBER_LONG_DOUBLE:
        return is_set(row, column->real_if)
                   ? real_cell((double)AT(long double, row, at))
                   : integer_cell((int64_t)(uint64_t)AT(long double, row, at));
    case MEMBER_TEXT:
        return text_or_id(writer, column, AT(const char *, row, at));
    default:
        if (!AT(const void *, row, at) && column_is_nullable(column))
            return NO_CELL;
        return (struct cell){.type = CELL_BLOB,
                             .bytes = AT(const void *, row, at) ?: "",
                             .size = AT(size_t, row, column->blob_size.offset)};
    }
}

static void fill_cells(struct profile_writer *writer, const struct table *table, const void *row,
                       struct cell *cells)
{
    for (size_t i = 0; i < table->column_count; i++)
        cells[i] = cell_of(writer, &table->columns[i], row);
}

profile_id profile_add_row(struct profile_writer *writer, enum profile_table table, const void *row)
{
    struct cell cells[MOST_COLUMNS];
    fill_cells(writer, table_of(table), row, cells);
    return store_insert(writer, table, cells);
}

profile_id profile_intern_row(struct profile_writer *writer, enum profile_table table,
                              const void *row)
{
    struct cell cells[MOST_COLUMNS];
    fill_cells(writer, table_of(table), row, cells);
    return store_intern(writer, table, cells);
}
