#include "profile/table_reader.h"

#include <math.h>

#include "base/cleanup.h"
#include "profile/scan.h"

// The state of one pass over a table, which fills its list.
struct filling {
    struct table_reader *reader;
    const struct table *table;
    row_list *rows;
    const char *blank;                       // what a row is before its columns are read
    size_t first_unsorted;                   // no column from this one on is SORTED
    struct region_readings *region_readings; // NULL unless it is the table of readings
    bool is_damaged;
    bool is_out_of_order;
};

#define AT(type, row, offset) (*(type *)((row) + (offset)))

static void take_null(struct filling *filling, const struct column *column, char *row)
{
    filling->is_damaged |= !column_is_nullable(column);
    if (column->null_unless.size == sizeof(bool))
        AT(bool, row, column->null_unless.offset) = false;
}

static void check_range(struct filling *filling, const struct column *column, double value)
{
    filling->is_damaged |= column->most && !(value >= column->least && value <= column->most);
}

static void take_integer(struct filling *filling, const struct column *column, sqlite3_value *cell,
                         char *row)
{
    int64_t value = sqlite3_value_int64(cell);
    if (column->is_reference) {
        // A row is counted only once it is whole, so it cannot refer to itself.
        const row_list *target = &filling->reader->lists[column->target];
        if ((uint64_t)value >= target->count || (!value && !column->is_optional))
            filling->is_damaged = true;
        else if (column->type == MEMBER_TEXT)
            AT(const char *, row, column->offset) = ((const char **)target->items)[value] ?: "";
        else
            AT(profile_id, row, column->offset) = (profile_id)value;
        return;
    }
    // NULL gives 0, so only then does the type matter.
    if (value == 0 && column->is_optional)
        return;
    if (value <= 0 &&
        ((value && column->is_null_if_negative) || sqlite3_value_type(cell) == SQLITE_NULL)) {
        take_null(filling, column, row);
        value = -(int64_t)column->is_null_if_negative;
    }
    if (column->type == MEMBER_INT64) {
        AT(int64_t, row, column->offset) = value;
    } else if (column->type == MEMBER_BOOL) {
        AT(bool, row, column->offset) = value;
    } else {
        AT(int, row, column->offset) = (int)value;
        filling->is_damaged |=
            column->type == MEMBER_INT ? value != (int)value : value != (unsigned)value;
    }
    check_range(filling, column, (double)value);
}

static void take_number(struct filling *filling, const struct column *column, sqlite3_value *cell,
                        char *row)
{
    int type = sqlite3_value_type(cell);
    if (type == SQLITE_NULL) {
        take_null(filling, column, row);
        return;
    }
    if (column->type == MEMBER_LONG_DOUBLE && type == SQLITE_INTEGER) {
        AT(long double, row, column->offset) = (uint64_t)sqlite3_value_int64(cell);
        return;
    }
    double value = sqlite3_value_double(cell);
    if (column->real_if.size)
        AT(bool, row, column->real_if.offset) = true;
    filling->is_damaged |= !isfinite(value);
    check_range(filling, column, value);
    if (column->type == MEMBER_FLOAT)
        AT(float, row, column->offset) = (float)value;
    else if (column->type == MEMBER_DOUBLE)
        AT(double, row, column->offset) = value;
    else
        AT(long double, row, column->offset) = value;
}

// The copy ends with a NUL, even that of a blob.
static void take_bytes(struct filling *filling, const struct column *column, sqlite3_value *cell,
                       sqlite3_value **last, char *row)
{
    if (sqlite3_value_type(cell) == SQLITE_NULL) {
        take_null(filling, column, row);
        return;
    }
    if (column->row_number.size) {
        AT(size_t, row, column->blob_size.offset) = (size_t)sqlite3_value_int64(cell);
        AT(int64_t, row, column->row_number.offset) = sqlite3_value_int64(*last);
        return;
    }
    const void *bytes = sqlite3_value_blob(cell);
    size_t size = (size_t)sqlite3_value_bytes(cell);
    char *copy = arena_zeroed(filling->reader->arena, size + 1, 1);
    AT(const char *, row, column->offset) = bytes ? memcpy(copy, bytes, size) : copy;
    if (column->type == MEMBER_BLOB)
        AT(size_t, row, column->blob_size.offset) = size;
}

// Room for one more row, which is not counted yet.
static char *next_row(row_list *rows, size_t size)
{
    if (rows->count == rows->capacity) {
        rows->capacity = rows->capacity ? 2 * rows->capacity : 8;
        rows->items = memory_resize(rows->items, rows->capacity, size);
    }
    return rows->items + rows->count * size;
}

static bool is_before(const struct filling *filling, const char *row, const char *other)
{
    for (size_t i = 0; i < filling->first_unsorted; i++) {
        const struct column *column = &filling->table->columns[i];
        if (!column->is_sorted)
            continue;
        size_t at = column->offset;
        int order = column->type == MEMBER_INT64
                        ? COMPARE(AT(const int64_t, row, at), AT(const int64_t, other, at))
                        : COMPARE(AT(const int, row, at), AT(const int, other, at));
        if (order)
            return order < 0;
    }
    return false;
}

static bool take_row(void *context, sqlite3_value **values)
{
    struct filling *filling = context;
    const struct table *table = filling->table;
    char *row = memcpy(next_row(filling->rows, table->row_size), filling->blank, table->row_size);
    const struct column *column = table->columns;
    size_t count = table->column_count;
    for (size_t i = 0; i < count; i++, column++) {
        if (column->type <= MEMBER_INT64 || column->is_reference)
            take_integer(filling, column, values[i], row);
        else if (column->type <= MEMBER_LONG_DOUBLE)
            take_number(filling, column, values[i], row);
        else
            take_bytes(filling, column, values[i], &values[count], row);
    }
    if (table->is_numbered)
        filling->is_damaged |= filling->rows->count > INT32_MAX ||
                               sqlite3_value_int64(values[count]) != (int64_t)filling->rows->count;
    if (filling->first_unsorted && filling->rows->count)
        filling->is_out_of_order = is_before(filling, row, row - table->row_size);
    const struct profile_reading *reading = (const void *)row;
    if (filling->region_readings && reading->scope.region)
        region_readings_add(filling->region_readings, reading);
    else
        filling->rows->count++;
    return !filling->is_damaged && !filling->is_out_of_order;
}

static struct error *read_rows(struct table_reader *reader, enum profile_table id, bool sorts)
{
    const struct table *table = table_of(id);
    CLEANUP_FREE char *blank = memory_zeroed(1, table->row_size);
    struct filling filling = {
        .reader = reader, .table = table, .rows = &reader->lists[id], .blank = blank};
    filling.rows->count = 0;
    if (id == PROFILE_TABLE_reading)
        filling.region_readings = reader->region_readings;
    if (table->is_numbered) {
        memcpy(next_row(filling.rows, table->row_size), blank, table->row_size);
        filling.rows->count++;
    }
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].null_unless.size == sizeof(bool))
            AT(bool, blank, table->columns[i].null_unless.offset) = true;

    for (size_t i = 0; !sorts && i < table->column_count; i++)
        if (table->columns[i].is_sorted)
            filling.first_unsorted = i + 1;

    TRY(table_scan(reader->input, table, SCAN_LEAVES_BLOBS | (sorts ? SCAN_SORTED : 0), take_row,
                   &filling));
    if (filling.is_damaged)
        return table_damage(table);
    // Sorting takes longer than reading, so it is done only once a row is found out of order.
    return filling.is_out_of_order ? read_rows(reader, id, true) : NULL;
}

struct error *table_read(struct table_reader *reader, enum profile_table table, void *list)
{
    struct error *error = read_rows(reader, table, false);
    memcpy(list, &reader->lists[table], sizeof(row_list));
    return error;
}
