// Rows pass from a part to the profile as cells, one at a time. Memory holds only the new ids of
// the current part's rows, and for each united row the hash of its key and what later parts add to
// it.
#include "profile/merge_rows.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "profile/format.h"
#include "profile/scan.h"
#include "profile/store.h"

// Of a real column, or else of an integer one.
union addend {
    double real;
    uint64_t integer;
};

struct united_row {
    uint32_t last_part; // that had it
    uint32_t unknown;   // a bit for each summed column that some part has no value for
};

struct plan {
    enum profile_table id;
    const struct table *table;
    uint32_t key;
    uint32_t summed;                 // a bit for each such column
    ARRAY(profile_id) ids;           // the new ones of the current part's rows, in their order
    struct map by_key;               // the numbers of united rows
    ARRAY(struct united_row) united; // by their numbers, less 1
    ARRAY(union addend) addends;     // for each of those, one for each summed column
};

struct row_merger {
    struct arena arena;
    struct profile_writer *writer;
    struct plan plans[PROFILE_TABLE_COUNT];
    uint32_t parts;
};

static void plan_init(struct plan *plan, enum profile_table id)
{
    const struct table *table = table_of(id);
    *plan = (struct plan){
        .id = id, .table = table, .key = table_key(table), .summed = table_sums(table)};
}

struct row_merger *row_merger_create(struct profile_writer *writer)
{
    struct row_merger *merger = memory_zeroed(1, sizeof *merger);
    merger->writer = writer;
    for (enum profile_table id = 0; id < PROFILE_TABLE_COUNT; id++)
        plan_init(&merger->plans[id], id);
    return merger;
}

void row_merger_destroy(struct row_merger *merger)
{
    for (struct plan *plan = merger->plans; plan < merger->plans + PROFILE_TABLE_COUNT; plan++) {
        array_deinit(&plan->ids);
        array_deinit(&plan->united);
        array_deinit(&plan->addends);
        map_deinit(&plan->by_key);
    }
    arena_deinit(&merger->arena);
    free(merger);
}

static struct cell cell_of(sqlite3_value *value)
{
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        return integer_cell(sqlite3_value_int64(value));
    case SQLITE_FLOAT:
        return real_cell(sqlite3_value_double(value));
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

// False if an id is impossible, or a value missing.
static bool read_cells(const struct row_merger *merger, const struct plan *plan,
                       sqlite3_value **values, struct cell *cells)
{
    const struct table *table = plan->table;
    int count = (int)table->column_count;
    if (table->is_numbered && sqlite3_value_int64(values[count]) != (int64_t)plan->ids.count + 1)
        return false;
    for (int i = 0; i < count; i++) {
        const struct column *column = &table->columns[i];
        struct cell *cell = &cells[i];
        *cell = cell_of(values[i]);
        if (cell->type == CELL_NULL) {
            if (!column_is_nullable(column))
                return false;
        } else if (column->is_reference) {
            const struct plan *referred = &merger->plans[column->target];
            if (cell->type != CELL_INTEGER || (uint64_t)cell->integer - 1 >= referred->ids.count)
                return false;
            cell->integer = referred->ids.items[cell->integer - 1];
        }
    }
    return true;
}

static bool is_real(const struct column *column)
{
    return column->type == MEMBER_FLOAT || column->type == MEMBER_DOUBLE;
}

static void add_to_sums(struct plan *plan, size_t index, const struct cell *cells)
{
    size_t next = index * (size_t)__builtin_popcount(plan->summed);
    for (uint32_t rest = plan->summed; rest; rest &= rest - 1, next++) {
        int i = __builtin_ctz(rest);
        const struct column *column = &plan->table->columns[i];
        union addend *addend = &plan->addends.items[next];
        if (cells[i].type == CELL_NULL && !column->is_optional)
            plan->united.items[index].unknown |= 1U << i;
        else if (cells[i].type == CELL_REAL && is_real(column))
            addend->real += cells[i].real;
        else if (cells[i].type == CELL_INTEGER && is_real(column))
            addend->real += (double)cells[i].integer;
        else if (cells[i].type == CELL_INTEGER)
            addend->integer += (uint64_t)cells[i].integer;
    }
}

static profile_id unite(const struct row_merger *merger, struct plan *plan,
                        const struct cell *cells)
{
    // What one part keeps apart stays apart, as two communicators with the same members do.
    for (uint64_t key = cells_hash(0, cells, plan->key);; key++) {
        uint64_t *number = map_insert(&plan->by_key, key, NULL);
        if (!*number) {
            store_insert(merger->writer, plan->id, cells);
            array_push(&plan->united)->last_part = merger->parts;
            for (int i = __builtin_popcount(plan->summed); i > 0; i--)
                array_push(&plan->addends);
            return (profile_id)(*number = plan->united.count);
        }
        struct united_row *row = &plan->united.items[*number - 1];
        if (row->last_part != merger->parts || !plan->table->is_numbered) {
            row->last_part = merger->parts;
            add_to_sums(plan, *number - 1, cells);
            return (profile_id)*number;
        }
    }
}

// One table of one part.
struct copy {
    const struct row_merger *merger;
    struct plan *plan;
    bool is_damaged;
};

static bool copy_row(void *context, sqlite3_value **values)
{
    struct copy *copy = context;
    struct plan *plan = copy->plan;
    struct cell cells[MOST_COLUMNS];
    copy->is_damaged = !read_cells(copy->merger, plan, values, cells);
    if (copy->is_damaged)
        return false;
    profile_id id = plan->table->merging == MERGING_UNITE
                        ? unite(copy->merger, plan, cells)
                        : store_insert(copy->merger->writer, plan->id, cells);
    if (plan->table->is_numbered)
        *array_push(&plan->ids) = id;
    return true;
}

static struct error *copy_table(const struct row_merger *merger, struct plan *plan,
                                struct profile_input *part)
{
    struct copy copy = {.merger = merger, .plan = plan};
    plan->ids.count = 0;
    TRY(table_scan(part, plan->table, 0, copy_row, &copy));
    return copy.is_damaged ? table_damage(plan->table) : NULL;
}

static const struct table *table_named(const char *name)
{
    for (enum profile_table id = 0; id < PROFILE_TABLE_COUNT; id++)
        if (strcasecmp(table_of(id)->name, name) == 0)
            return table_of(id);
    return NULL;
}

static bool has_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcasecmp(table->columns[i].name, name) == 0)
            return true;
    return table->is_numbered && strcasecmp(name, "id") == 0;
}

// A later fathom may add tables and columns to this format. Parts are removed once they are merged,
// so what we cannot copy would be lost.
static struct error *check_all_is_known(const struct profile_input *part)
{
    array_for_each (name, &part->tables) {
        char *sql = memory_checked(sqlite3_mprintf("SELECT * FROM \"%w\"", *name));
        CLEANUP(statement_cleanup) sqlite3_stmt *row = NULL;
        sqlite3_prepare_v2(part->database, sql, -1, &row, NULL);
        sqlite3_free(sql);
        if (!row || sqlite3_strnicmp(*name, "sqlite_", (int)strlen("sqlite_")) == 0)
            continue;
        const struct table *table = table_named(*name);
        if (!table && sqlite3_step(row) == SQLITE_ROW)
            return error_create("it has a table that this fathom does not know (%s)", *name);
        for (int i = 0; table && i < sqlite3_column_count(row); i++)
            if (!has_column(table, sqlite3_column_name(row, i) ?: ""))
                return error_create("it has a column that this fathom does not know (%s.%s)", *name,
                                    sqlite3_column_name(row, i) ?: "");
    }
    return NULL;
}

struct error *row_merger_add(struct row_merger *merger, struct profile_input *part)
{
    if (part->format == PROFILE_FORMAT)
        TRY(check_all_is_known(part));
    for (struct plan *plan = merger->plans; plan < merger->plans + PROFILE_TABLE_COUNT; plan++)
        if (plan->table->merging != MERGING_RUN)
            TRY(copy_table(merger, plan, part));
    merger->parts++;
    return NULL;
}

// A sum that lacks a term becomes NULL, since that is what adding NULL gives.
static void write_sums(struct row_merger *merger, const struct plan *plan, int i, size_t first)
{
    const struct column *column = &plan->table->columns[i];
    const char *update = arena_format(
        &merger->arena, "UPDATE %s SET %s = ifnull(%s, %s) + ? WHERE rowid = ?", plan->table->name,
        column->name, column->name, column->is_optional ? "0" : "NULL");
    size_t stride = (size_t)__builtin_popcount(plan->summed);
    for (size_t index = 0; index < plan->united.count; index++) {
        union addend addend = plan->addends.items[index * stride + first];
        struct cell cells[] = {
            is_real(column) ? real_cell(addend.real) : integer_cell((int64_t)addend.integer),
            integer_cell((int64_t)index + 1),
        };
        if (plan->united.items[index].unknown & 1U << i)
            cells[0] = NO_CELL;
        else if (!addend.integer)
            continue;
        store_execute(merger->writer, update, cells, COUNT_OF(cells));
    }
}

void row_merger_finish(struct row_merger *merger)
{
    for (struct plan *plan = merger->plans; plan < merger->plans + PROFILE_TABLE_COUNT; plan++) {
        size_t nth = 0;
        for (uint32_t rest = plan->summed; rest; rest &= rest - 1)
            write_sums(merger, plan, __builtin_ctz(rest), nth++);
    }
}
