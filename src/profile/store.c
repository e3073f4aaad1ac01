// A profile starts as a copy of an empty database, under a hidden name beside its final one. All
// rows go in within one transaction with no journal, and the file is renamed at the end, so nobody
// ever sees half a profile. A row's id is its place in its table, which is known before SQLite has
// it, so rows can wait and be inserted in batches. The first error is kept, and makes every later
// call do nothing; callers learn of it when they finish.
#include "profile/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "profile/input.h"
#include "profile/name_parts.h"
#include "profile/status.h"
#include "profile/tables.h"

// The database that schema.sql and views.sql make. It is made when fathom is built, since running
// them would take a good part of the time of a short run.
extern const char profile_template[], profile_template_end[];

enum {
    BATCH_ROWS = 32,         // one statement for many rows saves SQLite a third of its time,
    ROWS_BEFORE_BATCH = 256, // but a short table would not repay its preparation
};

// What is being written to one table.
struct output {
    profile_id rows;
    sqlite3_stmt *insert_one;
    sqlite3_stmt *insert_batch;
    struct cell *waiting; // the cells of the rows that are not inserted yet
    size_t waiting_rows;
    const struct table *table;
    uint32_t key;
    uint32_t sums;
    // Row ids by the hash of their keys. Each table has its own, since inserting one row may intern
    // the parts of its name, and a map that grows moves its entries.
    struct map interned;
    struct map remembered; // ids by the keys of callers
    // Interned rows whose sums may still grow are kept here until the end. They have only integers.
    ARRAY(int64_t) summed;
};

struct profile_writer {
    char *path;
    char *hidden_path;
    sqlite3 *database;
    struct output outputs[PROFILE_TABLE_COUNT];
    struct map statements; // by the address of their SQL
    struct error *error;
};

static void check(struct profile_writer *writer, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || writer->error)
        return;
    int number = status_error_number(writer->database, status);
    writer->error = number ? error_from_errno(number, "cannot write %s", writer->path)
                           : error_create("cannot write %s: %s", writer->path,
                                          sqlite3_errmsg(writer->database));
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
    // The commit still syncs: NFS tells of a full disk only then or at a close, which SQLite
    // ignores.
    execute(writer, "PRAGMA journal_mode = OFF; BEGIN");
}

static struct error *copy_template(const struct profile_writer *writer)
{
    int fd = open(writer->hidden_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    FILE *file = fd < 0 ? NULL : memory_checked(fdopen(fd, "w"));
    if (file) {
        fchmod(fd, 0600); // SQLite opens it again, whatever the umask.
        size_t size = (uintptr_t)profile_template_end - (uintptr_t)profile_template;
        setvbuf(file, NULL, _IONBF, 0);
        bool written = fwrite(profile_template, size, 1, file) == 1;
        if (fclose(file) == 0 && written)
            return NULL;
    }
    return error_from_errno(errno, "cannot write %s", writer->path);
}

struct error *profile_writer_create(const char *path, struct profile_writer **writer)
{
    struct profile_writer *created = memory_zeroed(1, sizeof *created);
    created->path = text_copy(path);
    created->hidden_path = hidden_path_beside(path);
    for (enum profile_table id = 0; id < PROFILE_TABLE_COUNT; id++) {
        struct output *output = &created->outputs[id];
        output->table = table_of(id);
        output->key = table_key(output->table);
        output->sums = table_sums(output->table);
    }
    created->error = copy_template(created);
    if (!created->error)
        open_database(created);
    struct error *error = TAKE(created->error);
    if (error)
        profile_writer_discard(TAKE(created));
    *writer = created;
    return error;
}

static void close_database(struct profile_writer *writer)
{
    if (!writer->database)
        return;
    for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(writer->database, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(TAKE(writer->database));
}

void profile_writer_discard(struct profile_writer *writer)
{
    if (!writer)
        return;
    close_database(writer);
    unlink(writer->hidden_path);
    for (size_t table = 0; table < PROFILE_TABLE_COUNT; table++) {
        free(writer->outputs[table].waiting);
        array_deinit(&writer->outputs[table].summed);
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

static void run(struct profile_writer *writer, sqlite3_stmt *statement, const struct cell *cells,
                size_t count)
{
    if (writer->error)
        return;
    for (size_t i = 0; i < count; i++)
        check(writer, bind_cell(statement, (int)i + 1, &cells[i]));
    check(writer, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static sqlite3_stmt *prepare(struct profile_writer *writer, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    check(writer, sqlite3_prepare_v2(writer->database, sql, -1, &statement, NULL));
    return statement;
}

static sqlite3_stmt *prepare_insert(struct profile_writer *writer, const struct table *table,
                                    size_t rows)
{
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "INSERT INTO %s VALUES", table->name);
    for (size_t row = 0; row < rows; row++) {
        sqlite3_str_appendall(sql, table->is_numbered ? "(NULL,?" : "(?");
        for (size_t i = 1; i < table->column_count; i++)
            sqlite3_str_appendall(sql, ",?");
        sqlite3_str_appendall(sql, row + 1 < rows ? ")," : ")");
    }
    sqlite3_stmt *statement = prepare(writer, memory_checked(sqlite3_str_value(sql)));
    sqlite3_free(sqlite3_str_finish(sql));
    return statement;
}

static void flush(struct profile_writer *writer, struct output *output, const struct table *table)
{
    size_t count = table->column_count;
    if (output->waiting_rows == BATCH_ROWS) {
        if (!output->insert_batch)
            output->insert_batch = prepare_insert(writer, table, BATCH_ROWS);
        run(writer, output->insert_batch, output->waiting, BATCH_ROWS * count);
    }
    for (size_t row = 0; row < output->waiting_rows % BATCH_ROWS; row++)
        run(writer, output->insert_one, output->waiting + row * count, count);
    output->waiting_rows = 0;
}

// Texts are only borrowed, so a row that has one cannot wait.
static bool can_wait(const struct cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cells[i].type == CELL_TEXT || cells[i].type == CELL_BLOB)
            return false;
    return true;
}

static void insert_now(struct profile_writer *writer, struct output *output,
                       const struct table *table, const struct cell *cells)
{
    struct cell stored[MOST_COLUMNS];
    CLEANUP(arena_deinit) struct arena texts = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        char *split = table->columns[i].is_in_parts && cells[i].type == CELL_TEXT
                          ? name_parts_split(writer, cells[i].bytes)
                          : NULL;
        stored[i] = split ? text_cell(arena_keep(&texts, split)) : cells[i];
    }
    flush(writer, output, table);
    run(writer, output->insert_one, stored, table->column_count);
}

profile_id store_insert(struct profile_writer *writer, enum profile_table table,
                        const struct cell *cells)
{
    if (writer->error)
        return 1; // callers may take 0 for "none", and the profile is lost anyway
    const struct table *layout = table_of(table);
    struct output *output = &writer->outputs[table];
    size_t count = layout->column_count;
    if (!output->insert_one)
        output->insert_one = prepare_insert(writer, layout, 1);
    if (output->rows == INT32_MAX) {
        writer->error = error_create("cannot write %s: its table %s has too many rows",
                                     writer->path, layout->name);
        return 1;
    }
    if (output->rows < ROWS_BEFORE_BATCH || !can_wait(cells, count)) {
        insert_now(writer, output, layout, cells);
        return ++output->rows;
    }
    if (!output->waiting)
        output->waiting = memory_zeroed(BATCH_ROWS * count, sizeof *cells);
    memcpy(output->waiting + output->waiting_rows * count, cells, count * sizeof *cells);
    if (++output->waiting_rows == BATCH_ROWS)
        flush(writer, output, layout);
    return ++output->rows;
}

static void insert_summed(struct profile_writer *writer, enum profile_table table)
{
    struct output *output = &writer->outputs[table];
    for (size_t next = 0; next < output->summed.count;) {
        struct cell cells[MOST_COLUMNS] = {0};
        for (size_t i = 0; i < output->table->column_count; i++) {
            int64_t value = output->summed.items[next++];
            cells[i] =
                value || !output->table->columns[i].is_optional ? integer_cell(value) : NO_CELL;
        }
        store_insert(writer, table, cells);
    }
    output->summed.count = 0;
}

static void flush_all(struct profile_writer *writer)
{
    for (enum profile_table table = 0; table < PROFILE_TABLE_COUNT; table++) {
        insert_summed(writer, table);
        if (writer->outputs[table].waiting_rows)
            flush(writer, &writer->outputs[table], table_of(table));
    }
}

void store_execute(struct profile_writer *writer, const char *sql, const struct cell *cells,
                   size_t count)
{
    flush_all(writer);
    uint64_t *known = map_insert(&writer->statements, (uintptr_t)sql, NULL);
    if (!*known)
        *known = (uintptr_t)prepare(writer, sql);
    run(writer, (sqlite3_stmt *)(uintptr_t)*known, cells, count);
}

struct error *profile_writer_finish(struct profile_writer *writer)
{
    flush_all(writer);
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

static profile_id add_summed(struct output *output, const struct cell *cells)
{
    size_t count = output->table->column_count;
    int64_t *row = array_extend(&output->summed, count);
    for (size_t i = 0; i < count; i++)
        row[i] = cells[i].integer;
    return (profile_id)output->interned.count;
}

static void add_to_summed(struct output *output, uint64_t id, const struct cell *cells)
{
    int64_t *row = &output->summed.items[(id - 1) * output->table->column_count];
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
        *id = (uint64_t)(output->sums ? add_summed(output, cells)
                                      : store_insert(writer, table, cells));
    else if (output->sums)
        add_to_summed(output, *id, cells);
    return (profile_id)*id;
}

uint64_t *profile_remembered_id(struct profile_writer *writer, enum profile_table table,
                                uint64_t key)
{
    return map_insert(&writer->outputs[table].remembered, key, NULL);
}
