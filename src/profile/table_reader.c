#include "profile/table_reader.h"

#include <math.h>

#include "base/cleanup.h"
#include "profile/migrations.h"
#include "profile/status.h"

// One pass over a table.
struct scan {
    struct table_reader *reader;
    const struct table *table;
    row_list *rows;
    sqlite3_stmt *statement;
    size_t first_unsorted; // no column from this one on is SORTED
    bool is_damaged;
    bool is_out_of_order;
};

#define AT(type, row, offset) (*(type *)((row) + (offset)))

static bool is_null(const struct scan *scan, int index)
{
    return sqlite3_column_type(scan->statement, index) == SQLITE_NULL;
}

static void take_null(struct scan *scan, const struct column *column, char *row)
{
    scan->is_damaged |= !column_is_nullable(column);
    if (column->null_unless.size == sizeof(bool))
        AT(bool, row, column->null_unless.offset) = false;
}

static void check_range(struct scan *scan, const struct column *column, double value)
{
    scan->is_damaged |= column->most && !(value >= column->least && value <= column->most);
}

static void take_integer(struct scan *scan, const struct column *column, int index, char *row)
{
    int64_t value = sqlite3_column_int64(scan->statement, index);
    if (column->is_reference) {
        // A row is counted only once it is whole, so it cannot refer to itself.
        const row_list *target = &scan->reader->lists[column->target];
        if ((uint64_t)value >= target->count || (!value && !column->is_optional))
            scan->is_damaged = true;
        else if (column->type == MEMBER_TEXT)
            AT(const char *, row, column->offset) = ((const char **)target->items)[value] ?: "";
        else
            AT(profile_id, row, column->offset) = (profile_id)value;
        return;
    }
    // Asking for the type costs as much as the value, and NULL gives 0.
    if (value == 0 && column->is_optional)
        return;
    if (value <= 0 && ((value && column->is_null_if_negative) || is_null(scan, index))) {
        take_null(scan, column, row);
        value = -(int64_t)column->is_null_if_negative;
    }
    if (column->type == MEMBER_INT64) {
        AT(int64_t, row, column->offset) = value;
    } else if (column->type == MEMBER_BOOL) {
        AT(bool, row, column->offset) = value;
    } else {
        AT(int, row, column->offset) = (int)value;
        scan->is_damaged |=
            column->type == MEMBER_INT ? value != (int)value : value != (unsigned)value;
    }
    check_range(scan, column, (double)value);
}

static void take_number(struct scan *scan, const struct column *column, int index, char *row)
{
    int type = sqlite3_column_type(scan->statement, index);
    if (type == SQLITE_NULL) {
        take_null(scan, column, row);
        return;
    }
    if (column->type == MEMBER_LONG_DOUBLE && type == SQLITE_INTEGER) {
        AT(long double, row, column->offset) =
            (uint64_t)sqlite3_column_int64(scan->statement, index);
        return;
    }
    double value = sqlite3_column_double(scan->statement, index);
    scan->is_damaged |= !isfinite(value);
    check_range(scan, column, value);
    if (column->type == MEMBER_FLOAT)
        AT(float, row, column->offset) = (float)value;
    else if (column->type == MEMBER_DOUBLE)
        AT(double, row, column->offset) = value;
    else
        AT(long double, row, column->offset) = value;
}

// The copy ends with a NUL, even that of a blob.
static void take_bytes(struct scan *scan, const struct column *column, int index, char *row)
{
    if (is_null(scan, index)) {
        take_null(scan, column, row);
        return;
    }
    if (column->row_number.size) {
        AT(size_t, row, column->blob_size.offset) =
            (size_t)sqlite3_column_int64(scan->statement, index);
        AT(int64_t, row, column->row_number.offset) =
            sqlite3_column_int64(scan->statement, (int)scan->table->column_count);
        return;
    }
    const void *bytes = sqlite3_column_blob(scan->statement, index);
    size_t size = (size_t)sqlite3_column_bytes(scan->statement, index);
    char *copy = arena_zeroed(scan->reader->arena, size + 1, 1);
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

static bool is_before(const struct scan *scan, const char *row, const char *other)
{
    for (size_t i = 0; i < scan->first_unsorted; i++) {
        const struct column *column = &scan->table->columns[i];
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

static void take_row(struct scan *scan, const char *blank)
{
    const struct table *table = scan->table;
    char *row = memcpy(next_row(scan->rows, table->row_size), blank, table->row_size);
    int count = (int)table->column_count;
    for (int i = 0; i < count; i++) {
        const struct column *column = &table->columns[i];
        if (column->type <= MEMBER_INT64 || column->is_reference)
            take_integer(scan, column, i, row);
        else if (column->type <= MEMBER_LONG_DOUBLE)
            take_number(scan, column, i, row);
        else
            take_bytes(scan, column, i, row);
    }
    if (table->is_numbered)
        scan->is_damaged |=
            scan->rows->count > INT32_MAX ||
            sqlite3_column_int64(scan->statement, count) != (int64_t)scan->rows->count;
    if (scan->first_unsorted && scan->rows->count)
        scan->is_out_of_order = is_before(scan, row, row - table->row_size);
    scan->rows->count++;
}

// The columns, and then the id or the number of the row where one is needed.
static struct error *prepare(struct scan *scan, bool sorts)
{
    struct profile_input *input = scan->reader->input;
    const struct table *table = scan->table;
    sqlite3_str *columns = sqlite3_str_new(NULL), *order = sqlite3_str_new(NULL);
    const char *last = table->is_numbered ? "id" : NULL;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        sqlite3_str_appendf(columns, column->row_number.size ? "%slength(%s)" : "%s%s",
                            i ? "," : "", column->name);
        if (column->row_number.size)
            last = "rowid";
        // With the + 0, SQLite cannot take the order from an index that the file brings along.
        if (column->is_sorted && sorts)
            sqlite3_str_appendf(order, "%s %s + 0", sqlite3_str_length(order) ? "," : "ORDER BY",
                                column->name);
        else if (column->is_sorted)
            scan->first_unsorted = i + 1;
    }
    if (last)
        sqlite3_str_appendf(columns, ",%s", last);
    struct error *error = migrated_select(input, table, memory_checked(sqlite3_str_value(columns)),
                                          sqlite3_str_value(order) ?: "", &scan->statement);
    sqlite3_free(sqlite3_str_finish(columns));
    sqlite3_free(sqlite3_str_finish(order));
    return error;
}

static struct error *read_rows(struct table_reader *reader, enum profile_table id, bool sorts)
{
    const struct table *table = table_of(id);
    struct scan scan = {.reader = reader, .table = table, .rows = &reader->lists[id]};
    CLEANUP_FREE char *blank = memory_zeroed(1, table->row_size);
    scan.rows->count = 0;
    if (table->is_numbered) {
        memcpy(next_row(scan.rows, table->row_size), blank, table->row_size);
        scan.rows->count++;
    }
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].null_unless.size == sizeof(bool))
            AT(bool, blank, table->columns[i].null_unless.offset) = true;

    TRY(prepare(&scan, sorts));
    int status = SQLITE_DONE;
    while (scan.statement && !scan.is_damaged && !scan.is_out_of_order &&
           (status = sqlite3_step(scan.statement)) == SQLITE_ROW)
        take_row(&scan, blank);
    struct error *error = NULL;
    if (scan.is_damaged)
        error = table_damage(table);
    else if (status != SQLITE_DONE && status != SQLITE_ROW)
        error = status_read_error(reader->input->database, status);
    sqlite3_finalize(scan.statement);
    // Sorting takes longer than reading, so it is done only once a row is found out of order.
    return !error && scan.is_out_of_order ? read_rows(reader, id, true) : error;
}

struct error *table_read(struct table_reader *reader, enum profile_table table, void *list)
{
    struct error *error = read_rows(reader, table, false);
    memcpy(list, &reader->lists[table], sizeof(row_list));
    return error;
}
