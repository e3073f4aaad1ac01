#include "profile/tables.h"

#include <stdint.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "profile/cursor.h"
#include "profile/status.h"

static struct table *find(const struct tables *tables, const char *name)
{
    array_for_each (table, &tables->all) {
        if (strcmp((*table)->name, name) == 0)
            return *table;
    }
    return NULL;
}

static int read_columns(struct tables *tables, struct table *table, sqlite3 *database)
{
    CLEANUP_FREE char *sql =
        text_format("SELECT c.name, coalesce(k.\"table\", c.name), c.name = 'id' AND c.pk"
                    " FROM pragma_table_info('%s') c LEFT JOIN pragma_foreign_key_list('%s') k"
                    " ON k.\"from\" = c.name ORDER BY c.cid",
                    table->name, table->name);
    CLEANUP(row_deinit) struct row row = {.arena = &tables->arena};
    while (row_next(&row, database, sql)) {
        struct column *column = array_push(&table->columns);
        column->name = row_text(&row);
        column->target = find(tables, row_text(&row));
        table->has_id |= table->columns.count == 1 && row_flag(&row);
    }
    return row.status;
}

static bool is_ready(const struct table *table, size_t placed)
{
    array_for_each (column, &table->columns) {
        if (column->target && column->target != table && column->target->index >= placed)
            return false;
    }
    return true;
}

static void sort(struct tables *tables)
{
    struct table **all = tables->all.items;
    for (size_t placed = 0; placed < tables->all.count; placed++) {
        size_t next = placed;
        while (next + 1 < tables->all.count && !is_ready(all[next], placed))
            next++;
        struct table *ready = all[next];
        all[next] = all[placed];
        all[placed] = ready;
        ready->index = placed;
    }
}

int tables_init(struct tables *tables, sqlite3 *database)
{
    *tables = (struct tables){0};
    CLEANUP(row_deinit) struct row row = {.arena = &tables->arena};
    while (row_next(&row, database, "SELECT name FROM sqlite_schema WHERE type = 'table'")) {
        struct table *table = arena_zeroed(&tables->arena, 1, sizeof *table);
        table->name = row_text(&row);
        table->select = arena_format(&tables->arena, "SELECT * FROM %s", table->name);
        table->index = SIZE_MAX;
        *array_push(&tables->all) = table;
    }
    int status = row.status;
    for (size_t i = 0; status == SQLITE_DONE && i < tables->all.count; i++)
        status = read_columns(tables, tables->all.items[i], database);
    if (status != SQLITE_DONE)
        tables_deinit(tables);
    sort(tables);
    return status;
}

void tables_deinit(struct tables *tables)
{
    array_for_each (table, &tables->all)
        array_deinit(&(*table)->columns);
    array_deinit(&tables->all);
    arena_deinit(&tables->arena);
}

static bool has_columns(const struct table *table, sqlite3_stmt *row)
{
    if (!row || (size_t)sqlite3_column_count(row) != table->columns.count)
        return false;
    for (size_t i = 0; i < table->columns.count; i++) {
        if (strcmp(sqlite3_column_name(row, (int)i) ?: "", table->columns.items[i].name) != 0)
            return false;
    }
    return true;
}

struct error *tables_check(const struct tables *tables, sqlite3 *database)
{
    array_for_each (table, &tables->all) {
        CLEANUP(row_deinit) struct row row = {0};
        int status = sqlite3_prepare_v2(database, (*table)->select, -1, &row.statement, NULL);
        if (status != SQLITE_OK && status != SQLITE_ERROR) // the latter: there is no such table
            return status_read_error(database, status);
        if (!has_columns(*table, row.statement))
            return error_create("its tables are not those of this version of fathom");
    }
    return NULL;
}
