#include "profile/store.h"

#include <errno.h>
#include <sqlite3.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "profile/format.h"
#include "profile/open.h"
#include "profile/status.h"

struct profile_writer {
    char *path;
    char *hidden_path;
    sqlite3 *database;
    struct map statements; // by the address of their `into`
    struct map interned;   // row ids by the hash of the row
    struct error *error;
};

void store_check(struct profile_writer *writer, int status)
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
        store_check(writer, sqlite3_exec(writer->database, sql, NULL, NULL, NULL));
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
    store_check(writer, sqlite3_open_v2(writer->hidden_path, &writer->database, flags,
                                        profile_file_system()));
    // The commit still syncs: NFS tells of a full disk only then or at a close, which SQLite
    // ignores.
    execute(writer, "PRAGMA journal_mode = OFF; BEGIN");
}

static struct error *copy_template(const struct profile_writer *writer)
{
    FILE *file = fopen(writer->hidden_path, "wxe");
    if (file) {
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
    map_deinit(&writer->statements);
    map_deinit(&writer->interned);
    error_destroy(writer->error);
    free(writer->hidden_path);
    free(writer->path);
    free(writer);
}

struct error *profile_writer_finish(struct profile_writer *writer)
{
    execute(writer, "COMMIT");
    close_database(writer);
    struct error *error = TAKE(writer->error);
    if (!error && rename(writer->hidden_path, writer->path) < 0)
        error = error_from_errno(errno, "cannot write %s", writer->path);
    profile_writer_discard(writer);
    return error;
}

static sqlite3_stmt *statement_for(struct profile_writer *writer, const char *into, size_t count)
{
    uint64_t *known = map_insert(&writer->statements, (uintptr_t)into, NULL);
    if (!*known) {
        CLEANUP_FREE char *placeholders = memory_zeroed(count, 2);
        for (size_t i = 0; i < 2 * count - 1; i++)
            placeholders[i] = i % 2 ? ',' : '?';
        CLEANUP_FREE char *sql = text_format("INSERT INTO %s VALUES(%s)", into, placeholders);
        sqlite3_stmt *statement = NULL;
        store_check(writer, sqlite3_prepare_v2(writer->database, sql, -1, &statement, NULL));
        *known = (uintptr_t)statement;
    }
    return (sqlite3_stmt *)(uintptr_t)*known;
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
    for (size_t i = 0; i < count; i++)
        store_check(writer, bind_cell(statement, (int)i + 1, &cells[i]));
    store_check(writer, sqlite3_step(statement));
    sqlite3_reset(statement);
}

profile_id store_insert(struct profile_writer *writer, const char *into, const struct cell *cells,
                        size_t count)
{
    sqlite3_stmt *statement = writer->error ? NULL : statement_for(writer, into, count);
    if (!statement)
        return 1; // callers may take 0 for "none", and the profile is lost anyway
    run(writer, statement, cells, count);
    return sqlite3_last_insert_rowid(writer->database);
}

void store_execute(struct profile_writer *writer, const char *sql, const struct cell *cells,
                   size_t count)
{
    uint64_t *known = map_insert(&writer->statements, (uintptr_t)sql, NULL);
    sqlite3_stmt *statement = (sqlite3_stmt *)(uintptr_t)*known;
    if (!statement)
        store_check(writer, sqlite3_prepare_v2(writer->database, sql, -1, &statement, NULL));
    *known = (uintptr_t)statement;
    if (!writer->error)
        run(writer, statement, cells, count);
}

sqlite3 *store_database(const struct profile_writer *writer)
{
    return writer->database;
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

uint64_t cell_hash(uint64_t hash, const struct cell *cell)
{
    hash = mix(hash, cell->type);
    if (cell->type == CELL_TEXT)
        return mix_bytes(hash, cell->bytes, strlen(cell->bytes));
    return cell->type == CELL_BLOB ? mix_bytes(hash, cell->bytes, cell->size)
                                   : mix(hash, (uint64_t)cell->integer);
}

// Rows are told apart by their hash alone. Among a million, two share one in 1 of 30 million runs.
profile_id store_intern(struct profile_writer *writer, const char *into, const struct cell *cells,
                        size_t count)
{
    uint64_t hash = mix(0, (uintptr_t)into);
    for (size_t i = 0; i < count; i++)
        hash = cell_hash(hash, &cells[i]);
    uint64_t *id = map_insert(&writer->interned, hash, NULL);
    if (!*id)
        *id = (uint64_t)store_insert(writer, into, cells, count);
    return (profile_id)*id;
}
