// A profile starts as a copy of an empty database, under a hidden name beside its final one. Rows
// are appended to its tables by pages.h, and the file is renamed at the end, so nobody ever sees
// half a profile. A row's id is its place in its table. The first error is kept, and makes every
// later call do nothing; callers learn of it when they finish.
#include "profile/store.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "profile/input.h"
#include "profile/name_parts.h"
#include "profile/pages.h"
#include "profile/status.h"
#include "profile/tables.h"

// The database that schema.sql and views.sql make. It is made when fathom is built, since running
// them would take a good part of the time of a short run.
extern const char profile_template[], profile_template_end[];

// What is being written to one table.
struct output {
    const struct table *table;
    uint32_t key;
    uint32_t sums;
    struct page_tree tree;
    // Row ids by the hash of their keys. Each table has its own, since inserting one row may intern
    // the parts of its name, and a map that grows moves its entries.
    struct map interned;
    struct map remembered; // ids by the keys of callers
    // Interned rows whose sums may still grow wait here until the end. They have only integers.
    ARRAY(int64_t) waiting;
};

struct profile_writer {
    char *path;
    char *hidden_path;
    struct page_file file;
    struct output outputs[PROFILE_TABLE_COUNT];
    sqlite3 *database;     // for store_execute, once all rows are in the file
    struct map statements; // by the address of their SQL
    struct error *error;
};

static void check_errno(struct profile_writer *writer, int number)
{
    if (number && !writer->error)
        writer->error = error_from_errno(number, "cannot write %s", writer->path);
}

static void check(struct profile_writer *writer, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || writer->error)
        return;
    check_errno(writer, status_error_number(writer->database, status));
    if (!writer->error)
        writer->error =
            error_create("cannot write %s: %s", writer->path, sqlite3_errmsg(writer->database));
}

static void execute(struct profile_writer *writer, const char *sql)
{
    if (!writer->error)
        check(writer, sqlite3_exec(writer->database, sql, NULL, NULL, NULL));
}

// SQLite takes some relative names, such as "file:x", for something else.
static char *hidden_path_beside(const char *path)
{
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    return text_format("%s%.*s.fathom-%d-%llx.tmp", path[0] == '/' ? "" : "./", folder_length, path,
                       getpid(), (unsigned long long)clock_monotonic_ns());
}

static void open_database(struct profile_writer *writer)
{
    // The file is private until it is renamed, so it needs neither a journal nor locks.
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    check(writer,
          sqlite3_open_v2(writer->hidden_path, &writer->database, flags, profile_file_system()));
}

static void close_database(struct profile_writer *writer)
{
    if (!writer->database)
        return;
    for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(writer->database, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(TAKE(writer->database));
}

static void copy_template(struct profile_writer *writer)
{
    int fd = open(writer->hidden_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    check_errno(writer, fd < 0 ? errno : 0);
    if (fd < 0)
        return;
    fchmod(fd, 0600); // SQLite opens it again, whatever the umask.
    page_file_init(&writer->file, fd, profile_template,
                   (uintptr_t)profile_template_end - (uintptr_t)profile_template);
    check_errno(writer, writer->file.error);
}

static int take_root(void *context, int count, char **values, char **names)
{
    (void)count, (void)names;
    struct output *outputs = context;
    for (struct output *output = outputs; output < outputs + PROFILE_TABLE_COUNT; output++)
        if (strcmp(output->table->name, values[0]) == 0)
            output->tree.root = (uint32_t)strtoul(values[1], NULL, 10);
    return SQLITE_OK;
}

static void find_roots(struct profile_writer *writer)
{
    open_database(writer);
    if (!writer->error)
        check(writer, sqlite3_exec(writer->database, "SELECT name, rootpage FROM sqlite_master",
                                   take_root, writer->outputs, NULL));
    close_database(writer);
}

struct error *profile_writer_create(const char *path, struct profile_writer **writer)
{
    struct profile_writer *created = memory_zeroed(1, sizeof *created);
    created->path = text_copy(path);
    created->hidden_path = hidden_path_beside(path);
    created->file.fd = -1;
    for (enum profile_table id = 0; id < PROFILE_TABLE_COUNT; id++) {
        struct output *output = &created->outputs[id];
        output->table = table_of(id);
        output->key = table_key(output->table);
        output->sums = table_sums(output->table);
    }
    copy_template(created);
    if (!created->error)
        find_roots(created);
    struct error *error = TAKE(created->error);
    if (error)
        profile_writer_discard(TAKE(created));
    *writer = created;
    return error;
}

void profile_writer_discard(struct profile_writer *writer)
{
    if (!writer)
        return;
    close_database(writer);
    page_file_deinit(&writer->file);
    unlink(writer->hidden_path);
    for (size_t table = 0; table < PROFILE_TABLE_COUNT; table++) {
        page_tree_deinit(&writer->outputs[table].tree);
        array_deinit(&writer->outputs[table].waiting);
        map_deinit(&writer->outputs[table].interned);
        map_deinit(&writer->outputs[table].remembered);
    }
    map_deinit(&writer->statements);
    error_destroy(writer->error);
    free(writer->hidden_path);
    free(writer->path);
    free(writer);
}

static int bind_cell(sqlite3_stmt *statement, int index, const struct cell *cell)
{
    switch (cell->type) {
    case CELL_INTEGER:
        return sqlite3_bind_int64(statement, index, cell->integer);
    case CELL_REAL:
        return sqlite3_bind_double(statement, index, cell->real);
    case CELL_TEXT:
        return sqlite3_bind_text(statement, index, cell->bytes, -1, SQLITE_STATIC);
    case CELL_BLOB:
        return sqlite3_bind_blob64(statement, index, cell->bytes, cell->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

// As SQLite does, but for a column with no type: a whole number takes less room as an integer.
static struct cell stored_real(const struct column *column, double value)
{
    bool is_whole = fabs(value) < 0x1p47 && value == (double)(int64_t)value;
    if (is_whole && column->type != MEMBER_LONG_DOUBLE)
        return integer_cell((int64_t)value);
    return isnan(value) ? NO_CELL : real_cell(value);
}

profile_id store_insert(struct profile_writer *writer, enum profile_table table,
                        const struct cell *cells)
{
    struct output *output = &writer->outputs[table];
    const struct table *layout = output->table;
    if (output->tree.rows == INT32_MAX && !writer->error)
        writer->error = error_create("cannot write %s: its table %s has too many rows",
                                     writer->path, layout->name);
    if (writer->error)
        return 1; // callers may take 0 for "none", and the profile is lost anyway
    struct cell stored[1 + MOST_COLUMNS];
    stored[0] = NO_CELL; // the id
    struct cell *end = stored + layout->is_numbered;
    CLEANUP(arena_deinit) struct arena texts = {0};
    for (size_t i = 0; i < layout->column_count; i++, end++) {
        const struct column *column = &layout->columns[i];
        *end = cells[i].type == CELL_REAL ? stored_real(column, cells[i].real) : cells[i];
        char *split = column->is_in_parts && end->type == CELL_TEXT
                          ? name_parts_split(writer, end->bytes)
                          : NULL;
        if (split)
            end->bytes = arena_keep(&texts, split);
    }
    page_tree_append(&output->tree, &writer->file, stored, (size_t)(end - stored));
    check_errno(writer, writer->file.error);
    return (profile_id)output->tree.rows;
}

static void insert_waiting(struct profile_writer *writer, enum profile_table table)
{
    const struct output *output = &writer->outputs[table];
    for (size_t next = 0; next < output->waiting.count;) {
        struct cell cells[MOST_COLUMNS];
        for (size_t i = 0; i < output->table->column_count; i++) {
            int64_t value = output->waiting.items[next++];
            cells[i] =
                value || !output->table->columns[i].is_optional ? integer_cell(value) : NO_CELL;
        }
        store_insert(writer, table, cells);
    }
}

static void finish_rows(struct profile_writer *writer)
{
    if (writer->file.fd < 0)
        return;
    for (enum profile_table table = 0; table < PROFILE_TABLE_COUNT; table++) {
        insert_waiting(writer, table);
        if (writer->outputs[table].tree.rows)
            page_tree_finish(&writer->outputs[table].tree, &writer->file);
    }
    check_errno(writer, page_file_finish(&writer->file));
}

void store_execute(struct profile_writer *writer, const char *sql, const struct cell *cells,
                   size_t count)
{
    if (!writer->database) {
        finish_rows(writer);
        open_database(writer);
        // The commit still syncs: NFS tells of a full disk only then or at a close, which SQLite
        // ignores.
        execute(writer, "PRAGMA journal_mode = OFF; BEGIN");
    }
    uint64_t *known = map_insert(&writer->statements, (uintptr_t)sql, NULL);
    sqlite3_stmt *statement = (sqlite3_stmt *)(uintptr_t)*known;
    if (!statement && !writer->error)
        check(writer, sqlite3_prepare_v2(writer->database, sql, -1, &statement, NULL));
    *known = (uintptr_t)statement;
    if (writer->error)
        return;
    for (size_t i = 0; i < count; i++)
        check(writer, bind_cell(statement, (int)i + 1, &cells[i]));
    check(writer, sqlite3_step(statement));
    sqlite3_reset(statement);
}

struct error *profile_writer_finish(struct profile_writer *writer)
{
    finish_rows(writer);
    if (writer->database)
        execute(writer, "COMMIT");
    close_database(writer);
    struct error *error = TAKE(writer->error);
    if (!error && rename(writer->hidden_path, writer->path) < 0)
        error = error_from_errno(errno, "cannot write %s", writer->path);
    profile_writer_discard(writer);
    return error;
}

// The finalizer of SplitMix64: a bijection in which every input bit reaches every output bit.
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) + 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

static uint64_t mix_bytes(uint64_t hash, const char *bytes, size_t length)
{
    hash = mix(hash, length);
    for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + done, MIN_OF(sizeof word, length - done));
        hash = mix(hash, word);
    }
    return hash;
}

static uint64_t cell_hash(uint64_t hash, const struct cell *cell)
{
    if (cell->type == CELL_INTEGER)
        return mix(hash, (uint64_t)cell->integer);
    if (cell->type == CELL_NULL)
        return mix(~hash, 0);
    hash = mix(hash, cell->type);
    if (cell->type == CELL_TEXT)
        return mix_bytes(hash, cell->bytes, strlen(cell->bytes));
    return cell->type == CELL_BLOB ? mix_bytes(hash, cell->bytes, cell->size)
                                   : mix(hash, (uint64_t)cell->integer);
}

uint64_t cells_hash(uint64_t seed, const struct cell *cells, uint32_t key)
{
    uint64_t hash = mix(0, seed);
    for (; key; key &= key - 1)
        hash = cell_hash(hash, &cells[__builtin_ctz(key)]);
    return hash;
}

static profile_id add_waiting(struct output *output, const struct cell *cells)
{
    size_t count = output->table->column_count;
    int64_t *row = array_extend(&output->waiting, count);
    for (size_t i = 0; i < count; i++)
        row[i] = cells[i].integer;
    return (profile_id)output->interned.count;
}

static void add_to_waiting(struct output *output, uint64_t id, const struct cell *cells)
{
    int64_t *row = &output->waiting.items[(id - 1) * output->table->column_count];
    for (uint32_t rest = output->sums; rest; rest &= rest - 1) {
        int i = __builtin_ctz(rest);
        row[i] = (int64_t)((uint64_t)row[i] + (uint64_t)cells[i].integer);
    }
}

// Rows are told apart by their hash alone. Among a million, two share one in 1 of 30 million runs.
profile_id store_intern(struct profile_writer *writer, enum profile_table table,
                        const struct cell *cells)
{
    struct output *output = &writer->outputs[table];
    uint64_t *id = map_insert(&output->interned, cells_hash(table, cells, output->key), NULL);
    if (!*id)
        *id = (uint64_t)(output->sums ? add_waiting(output, cells)
                                      : store_insert(writer, table, cells));
    else if (output->sums)
        add_to_waiting(output, *id, cells);
    return (profile_id)*id;
}

uint64_t *profile_remembered_id(struct profile_writer *writer, enum profile_table table,
                                uint64_t key)
{
    return map_insert(&writer->outputs[table].remembered, key, NULL);
}
