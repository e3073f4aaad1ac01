#include "profile/merge_rows.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "profile/status.h"
#include "profile/store.h"
#include "profile/tables.h"

// With no more than the table's name, its rows are appended.
static const struct rule {
    const char *table;
    bool first_only;    // all parts say the same, and the first is believed
    const char *key;    // the columns that must be equal for two parts' rows to become one
    const char *summed; // the column that is then added up
} rules[] = {
    {.table = "run", .first_only = true},
    {.table = "argument", .first_only = true},
    {.table = "setting", .key = "*"},
    {.table = "catalog_file", .key = "*"},
    {.table = "note", .key = "*"},
    {.table = "host", .key = "name"},
    {.table = "process"},
    {.table = "thread"},
    {.table = "process_placement"},
    {.table = "thread_placement"},
    {.table = "communicator", .key = "*"},
    {.table = "quantity", .key = "*"},
    {.table = "reading"},
    {.table = "module", .key = "*"},
    {.table = "file", .key = "*"},
    {.table = "file_text", .key = "file"},
    {.table = "function", .key = "*"},
    {.table = "location", .key = "*"},
    {.table = "location_count", .key = "!(value)", .summed = "value"},
    {.table = "loop", .key = "!(iterations)", .summed = "iterations"},
    {.table = "loop_count", .key = "!(value)", .summed = "value"},
    {.table = "context", .key = "*"},
    {.table = "context_time"},
    {.table = "lost_sample"},
    {.table = "region", .key = "*"},
    {.table = "region_time"},
    {.table = "site", .key = "*"},
    {.table = "site_time"},
    {.table = "transfer"},
    {.table = "memory_meter", .key = "host"},
    {.table = "memory_note", .key = "*"},
    {.table = "channel", .key = "@(host|socket|number)"},
    {.table = "background", .key = "@(host|cpus|seconds)"},
    {.table = "roof", .key = "@(host|name|vector_bits|fma)"},
    {.table = "series"},
    {.table = "series_point"},
    {.table = "trace"},
    {.table = "trace_name"},
    {.table = "trace_group"},
    {.table = "trace_chunk"},
};

static const struct rule *rule_for(const char *table)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (strcmp(rule->table, table) == 0)
            return rule;
    }
    return NULL;
}

bool row_merger_has_rule(const char *table)
{
    return rule_for(table);
}

enum {
    BATCH_ROWS = 32 // one statement for many rows saves SQLite a third of its time
};

struct united_row {
    profile_id id;
    size_t last_part; // that had it
    uint64_t addend;  // what the later parts add to its summed column
};

struct plan {
    const struct table *table;
    struct rule rule;
    bool *is_key; // by column
    size_t summed;
    struct cell *cells; // of the current row
    struct cell *batch; // rows that wait to be appended
    size_t batched;
    const char *insert_batch;
    ARRAY(profile_id) ids; // the new ones of the current part's rows, in their order
    struct map by_key;     // indexes of `united`
    ARRAY(struct united_row) united;
};

struct row_merger {
    struct profile_writer *writer;
    struct tables tables;
    struct plan *plans; // by the index of their tables
    size_t parts;
};

static const char *repeated(const char *text, size_t times, struct arena *arena)
{
    const char *list = text;
    while (--times)
        list = arena_format(arena, "%s,%s", list, text);
    return list;
}

static void plan_init(struct plan *plan, const struct table *table, struct arena *arena)
{
    size_t count = table->columns.count;
    const char *marks = arena_format(arena, "(%s)", repeated("?", count, arena));
    *plan = (struct plan){
        .table = table,
        .is_key = arena_zeroed(arena, count, sizeof *plan->is_key),
        .cells = arena_zeroed(arena, count, sizeof *plan->cells),
        .batch = arena_zeroed(arena, BATCH_ROWS * count, sizeof *plan->batch),
        .insert_batch = arena_format(arena, "INSERT INTO %s VALUES %s", table->name,
                                     repeated(marks, BATCH_ROWS, arena)),
    };
    plan->rule = *(rule_for(table->name) ?: &(struct rule){0});
    for (size_t i = table->has_id; plan->rule.key && i < count; i++) {
        const char *name = table->columns.items[i].name;
        plan->is_key[i] = fnmatch(plan->rule.key, name, FNM_EXTMATCH) == 0;
        if (plan->rule.summed && strcmp(name, plan->rule.summed) == 0)
            plan->summed = i;
    }
}

struct row_merger *row_merger_create(struct profile_writer *writer)
{
    struct row_merger *merger = memory_zeroed(1, sizeof *merger);
    struct tables *tables = &merger->tables;
    merger->writer = writer;
    store_check(writer, tables_init(tables, store_database(writer)));
    merger->plans = arena_zeroed(&tables->arena, tables->all.count, sizeof *merger->plans);
    array_for_each (table, &tables->all)
        plan_init(&merger->plans[(*table)->index], *table, &tables->arena);
    return merger;
}

void row_merger_destroy(struct row_merger *merger)
{
    for (size_t i = 0; i < merger->tables.all.count; i++) {
        array_deinit(&merger->plans[i].ids);
        array_deinit(&merger->plans[i].united);
        map_deinit(&merger->plans[i].by_key);
    }
    tables_deinit(&merger->tables);
    free(merger);
}

struct error *row_merger_check(const struct row_merger *merger, sqlite3 *part)
{
    return tables_check(&merger->tables, part);
}

static struct cell cell_at(sqlite3_stmt *row, int column)
{
    sqlite3_value *value = sqlite3_column_value(row, column);
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        return integer_cell(sqlite3_value_int64(value));
    case SQLITE_FLOAT:
        return (struct cell){.type = CELL_REAL, .real = sqlite3_value_double(value)};
    case SQLITE_TEXT:
        return text_cell((const char *)sqlite3_value_text(value));
    case SQLITE_BLOB:
        return (struct cell){.type = CELL_BLOB,
                             .bytes = sqlite3_value_blob(value) ?: "",
                             .size = (size_t)sqlite3_value_bytes(value)};
    default:
        return NO_CELL;
    }
}

// False if an id is impossible.
static bool read_cells(const struct row_merger *merger, struct plan *plan, sqlite3_stmt *row)
{
    const struct table *table = plan->table;
    if (table->has_id && sqlite3_column_int64(row, 0) != (int64_t)plan->ids.count + 1)
        return false;
    for (size_t i = table->has_id; i < table->columns.count; i++) {
        struct cell *cell = &plan->cells[i];
        const struct table *target = table->columns.items[i].target;
        *cell = cell_at(row, (int)i);
        if (!target || !target->has_id || cell->type == CELL_NULL)
            continue;
        const struct plan *referred = &merger->plans[target->index];
        if (cell->type != CELL_INTEGER || (uint64_t)cell->integer - 1 >= referred->ids.count)
            return false;
        cell->integer = referred->ids.items[cell->integer - 1];
    }
    return true;
}

static profile_id append(const struct row_merger *merger, const struct plan *plan)
{
    return store_insert(merger->writer, plan->table->name, plan->cells, plan->table->columns.count);
}

static void flush_batch(const struct row_merger *merger, struct plan *plan)
{
    size_t count = plan->table->columns.count;
    if (plan->batched == BATCH_ROWS)
        store_execute(merger->writer, plan->insert_batch, plan->batch, BATCH_ROWS * count);
    for (size_t i = 0; i < plan->batched % BATCH_ROWS; i++)
        store_insert(merger->writer, plan->table->name, plan->batch + i * count, count);
    plan->batched = 0;
}

// For rows that nothing refers to. Texts last only until the next row is read, so they cannot wait.
static void append_soon(const struct row_merger *merger, struct plan *plan)
{
    size_t count = plan->table->columns.count;
    bool can_wait = true;
    for (size_t i = 0; i < count; i++) {
        plan->batch[plan->batched * count + i] = plan->cells[i];
        can_wait &= plan->cells[i].type != CELL_TEXT && plan->cells[i].type != CELL_BLOB;
    }
    if (++plan->batched == BATCH_ROWS || !can_wait)
        flush_batch(merger, plan);
}

static profile_id unite(const struct row_merger *merger, struct plan *plan)
{
    uint64_t key = 0;
    for (size_t i = 0; i < plan->table->columns.count; i++)
        key = plan->is_key[i] ? cell_hash(key, &plan->cells[i]) : key;
    // What one part keeps apart stays apart, as two communicators with the same members do.
    for (;; key++) {
        bool added;
        uint64_t *index = map_insert(&plan->by_key, key, &added);
        if (added) {
            *index = plan->united.count;
            *array_push(&plan->united) =
                (struct united_row){.id = append(merger, plan), .last_part = merger->parts};
            return plan->united.items[*index].id;
        }
        struct united_row *row = &plan->united.items[*index];
        if (row->last_part != merger->parts || !plan->table->has_id) {
            row->last_part = merger->parts;
            row->addend += plan->rule.summed ? (uint64_t)plan->cells[plan->summed].integer : 0;
            return row->id;
        }
    }
}

static struct error *copy_table(const struct row_merger *merger, struct plan *plan, sqlite3 *part)
{
    sqlite3_stmt *row = NULL;
    int status = sqlite3_prepare_v2(part, plan->table->select, -1, &row, NULL);
    plan->ids.count = 0;
    while (row && (status = sqlite3_step(row)) == SQLITE_ROW && read_cells(merger, plan, row)) {
        if (plan->table->has_id)
            *array_push(&plan->ids) = plan->rule.key ? unite(merger, plan) : append(merger, plan);
        else if (plan->rule.key)
            unite(merger, plan);
        else
            append_soon(merger, plan);
    }
    flush_batch(merger, plan);
    struct error *error = NULL;
    if (status == SQLITE_ROW)
        error = error_create("it is damaged (a row of %s has an impossible id)", plan->table->name);
    else if (status != SQLITE_DONE)
        error = status_read_error(part, status);
    sqlite3_finalize(row);
    return error;
}

struct error *row_merger_add(struct row_merger *merger, sqlite3 *part)
{
    for (struct plan *plan = merger->plans; plan < merger->plans + merger->tables.all.count;
         plan++) {
        if (!plan->rule.first_only || !merger->parts)
            TRY(copy_table(merger, plan, part));
    }
    merger->parts++;
    return NULL;
}

void row_merger_finish(struct row_merger *merger)
{
    for (struct plan *plan = merger->plans; plan < merger->plans + merger->tables.all.count;
         plan++) {
        const char *column = plan->rule.summed;
        if (!column)
            continue;
        const char *update =
            arena_format(&merger->tables.arena, "UPDATE %s SET %s = %s + ? WHERE rowid = ?",
                         plan->table->name, column, column);
        array_for_each (row, &plan->united) {
            if (row->addend)
                EXECUTE(merger->writer, update, integer_cell((int64_t)row->addend),
                        integer_cell(row->id));
        }
    }
}
