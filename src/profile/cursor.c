#include "profile/cursor.h"

#include <math.h>

#include "profile/status.h"

void row_deinit(struct row *row)
{
    sqlite3_finalize(row->statement);
}

bool row_next(struct row *row, sqlite3 *database, const char *sql)
{
    if (!row->statement)
        row->status = sqlite3_prepare_v2(database, sql, -1, &row->statement, NULL);
    row->column = 0;
    return row->statement && !row->damaged &&
           (row->status = sqlite3_step(row->statement)) == SQLITE_ROW;
}

struct error *row_error(const struct row *row, sqlite3 *database)
{
    if (row->damaged)
        return error_create("it is damaged (a row has an impossible value)");
    return row->status == SQLITE_DONE ? NULL : status_read_error(database, row->status);
}

static bool skip_null(struct row *row)
{
    bool null = sqlite3_column_type(row->statement, row->column) == SQLITE_NULL;
    row->column += null;
    return null;
}

int64_t row_integer_or(struct row *row, int64_t otherwise)
{
    return skip_null(row) ? otherwise : sqlite3_column_int64(row->statement, row->column++);
}

uint64_t row_unsigned(struct row *row)
{
    return (uint64_t)sqlite3_column_int64(row->statement, row->column++);
}

int row_int(struct row *row)
{
    return sqlite3_column_int(row->statement, row->column++);
}

bool row_flag(struct row *row)
{
    return row_unsigned(row) != 0;
}

bool row_number(struct row *row, long double *number)
{
    if (skip_null(row))
        return false;
    if (sqlite3_column_type(row->statement, row->column) == SQLITE_INTEGER)
        *number = row_unsigned(row);
    else
        *number = sqlite3_column_double(row->statement, row->column++);
    row->damaged |= !isfinite(*number);
    return true;
}

const char *row_blob(struct row *row, size_t *size)
{
    const void *bytes = sqlite3_column_blob(row->statement, row->column);
    *size = (size_t)sqlite3_column_bytes(row->statement, row->column++);
    char *copy = arena_zeroed(row->arena, *size + 1, 1);
    return bytes ? memcpy(copy, bytes, *size) : copy;
}

const char *row_text(struct row *row)
{
    size_t size;
    return row_blob(row, &size);
}

const char *row_text_or(struct row *row, const char *otherwise)
{
    return skip_null(row) ? otherwise : row_text(row);
}

profile_id row_optional_id(struct row *row, size_t limit)
{
    uint64_t id = row_unsigned(row);
    row->damaged |= id >= limit;
    return id < limit ? (profile_id)id : 0;
}

profile_id row_id(struct row *row, size_t limit)
{
    profile_id id = row_optional_id(row, limit);
    row->damaged |= id == 0;
    return id;
}

void row_own_id(struct row *row, size_t expected)
{
    row->damaged |= row_unsigned(row) != expected;
}
