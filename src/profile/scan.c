// SQLite hands each row to an aggregate function of ours. That takes far fewer instructions than
// stepping a statement and asking it for each column.
#include "profile/scan.h"

#include "base/cleanup.h"
#include "profile/format.h"
#include "profile/migrations.h"
#include "profile/name_parts.h"
#include "profile/status.h"

struct row_scan {
    row_visitor *visit;
    void *context;
    bool is_ended;
};

static void take_row(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    struct row_scan *scan = sqlite3_user_data(call);
    scan->is_ended = !scan->visit(scan->context, values);
    if (scan->is_ended)
        sqlite3_result_error(call, "the scan was ended", -1);
}

static void give_nothing(sqlite3_context *call)
{
    (void)call;
}

static int prepare(const struct profile_input *input, const struct table *table, unsigned options,
                   const char *rows, sqlite3_stmt **statement)
{
    const char *last = table->is_numbered ? "id" : NULL, *before_key = " ORDER BY";
    sqlite3_str *sql = sqlite3_str_new(NULL), *inner = sqlite3_str_new(NULL);
    sqlite3_str_appendall(sql, "SELECT take_row(");
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        bool is_left = column->row_number.size && options & SCAN_LEAVES_BLOBS;
        sqlite3_str_appendf(sql, "%sc%d", i ? "," : "", (int)i);
        const char *function = is_left ? "length" : column->is_in_parts ? "whole_name" : "";
        sqlite3_str_appendf(inner, "%s%s(%s) c%d", i ? "," : "", function, column->name, (int)i);
        last = is_left ? "rowid" : last;
    }
    if (last) {
        sqlite3_str_appendall(sql, ",c");
        sqlite3_str_appendf(inner, ",%s c", last);
    }
    sqlite3_str_appendf(sql, ") FROM (SELECT %s FROM %s", memory_checked(sqlite3_str_value(inner)),
                        rows);
    for (size_t i = 0; options & SCAN_SORTED && i < table->column_count; i++) {
        if (!table->columns[i].is_sorted)
            continue;
        // With the + 0, SQLite cannot take the order from an index that the file brings along.
        sqlite3_str_appendf(sql, "%s %s + 0", before_key, table->columns[i].name);
        before_key = ",";
    }
    sqlite3_str_appendall(sql, ")");
    int status = sqlite3_prepare_v2(input->database, memory_checked(sqlite3_str_value(sql)), -1,
                                    statement, NULL);
    sqlite3_free(sqlite3_str_finish(inner));
    sqlite3_free(sqlite3_str_finish(sql));
    return status;
}

struct error *table_scan(struct profile_input *input, const struct table *table, unsigned options,
                         row_visitor *visit, void *context)
{
    const char *rows = migrated_table(input, profile_migrations, PROFILE_FORMAT, table->name);
    if (!rows)
        return NULL;
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].is_in_parts)
            TRY(name_parts_load(input));
    struct row_scan scan = {visit, context, false};
    int status =
        sqlite3_create_function(input->database, "take_row", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                &scan, NULL, take_row, give_nothing);
    CLEANUP(statement_cleanup) sqlite3_stmt *statement = NULL;
    if (status == SQLITE_OK)
        status = prepare(input, table, options, rows, &statement);
    if (status == SQLITE_ERROR) {
        for (size_t i = 0; i < table->column_count; i++)
            if (column_is_nullable(&table->columns[i]))
                rows = rows_with_column(input, rows, table->columns[i].name);
        status = prepare(input, table, options, rows, &statement);
    }
    if (status == SQLITE_OK)
        status = sqlite3_step(statement);
    return status == SQLITE_ROW || scan.is_ended ? NULL
                                                 : status_read_error(input->database, status);
}
