#include "profile/tables.h"

#include <stdint.h>

#include "base/cleanup.h"

static void finalize(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

static const char *text_at(sqlite3_stmt *statement, int column)
{
    return (const char *)sqlite3_column_text(statement, column) ?: "";
}

static struct table *find(const struct tables *tables, const char *name)
{
    array_for_each (table, &tables->all) {
        if (strcmp((*table)->name, name) == 0)
            return *table;
    }
    return NULL;
}

static void read_columns(struct tables *tables, struct table *table, sqlite3 *database)
{
    CLEANUP(finalize) sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(database,
                       "SELECT c.name, coalesce(k.\"table\", c.name), c.name = 'id' AND c.pk"
                       " FROM pragma_table_info(?1) c LEFT JOIN pragma_foreign_key_list(?1) k"
                       " ON k.\"from\" = c.name ORDER BY c.cid",
                       -1, &row, NULL);
    sqlite3_bind_text(row, 1, table->name, -1, SQLITE_STATIC);
    while (sqlite3_step(row) == SQLITE_ROW) {
        table->has_id |= !table->columns.count && sqlite3_column_int(row, 2);
        *array_push(&table->columns) = (struct column){
            .name = arena_keep(&tables->arena, text_copy(text_at(row, 0))),
            .target = find(tables, text_at(row, 1)),
        };
    }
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

void tables_init(struct tables *tables, sqlite3 *database)
{
    *tables = (struct tables){0};
    CLEANUP(finalize) sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(database, "SELECT name FROM sqlite_schema WHERE type = 'table'", -1, &row,
                       NULL);
    while (sqlite3_step(row) == SQLITE_ROW) {
        struct table *table = arena_zeroed(&tables->arena, 1, sizeof *table);
        table->name = arena_keep(&tables->arena, text_copy(text_at(row, 0)));
        table->select = arena_format(&tables->arena, "SELECT * FROM %s", table->name);
        table->index = SIZE_MAX;
        *array_push(&tables->all) = table;
    }
    array_for_each (table, &tables->all)
        read_columns(tables, *table, database);
    sort(tables);
}

void tables_deinit(struct tables *tables)
{
    array_for_each (table, &tables->all)
        array_deinit(&(*table)->columns);
    array_deinit(&tables->all);
    arena_deinit(&tables->arena);
}

static bool has_columns(const struct table *table, sqlite3 *database)
{
    CLEANUP(finalize) sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(database, table->select, -1, &row, NULL);
    if (!row || (size_t)sqlite3_column_count(row) != table->columns.count)
        return false;
    for (size_t i = 0; i < table->columns.count; i++) {
        if (strcmp(sqlite3_column_name(row, (int)i) ?: "", table->columns.items[i].name) != 0)
            return false;
    }
    return true;
}

bool tables_match(const struct tables *tables, sqlite3 *database)
{
    array_for_each (table, &tables->all) {
        if (!has_columns(*table, database))
            return false;
    }
    return true;
}
