#include "profile/input.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "profile/format.h"
#include "profile/status.h"

// SQLite's file header, whose numbers are big-endian.
struct header {
    char magic[16];
    uint16_t page_size; // 1 stands for 65536
    uint8_t unused_18[10];
    uint32_t page_count;
    uint8_t unused_32[28];
    uint32_t user_version;
    uint32_t unused_64;
    uint32_t application_id;
};

static struct error *check_header(const struct header *header, size_t length, off_t file_size)
{
    if (length == 0)
        return error_create("the file is empty");
    if (memcmp(header->magic, "SQLite format 3", MIN_OF(length, sizeof header->magic)) != 0)
        return error_create("it is not a fathom profile");
    if (length < sizeof *header)
        return error_create("it is truncated");
    if (be32toh(header->application_id) != PROFILE_APPLICATION_ID || !header->user_version)
        return error_create("it is an SQLite database, but not a fathom profile");
    if (be32toh(header->user_version) > PROFILE_FORMAT)
        return error_create("it needs a newer fathom (its format is %u; this one reads %d)",
                            be32toh(header->user_version), PROFILE_FORMAT);
    long long page_size = be16toh(header->page_size) == 1 ? 65536 : be16toh(header->page_size);
    long long expected = page_size * be32toh(header->page_count);
    if (file_size < expected)
        return error_create("it is truncated (%lld of %lld bytes)", (long long)file_size, expected);
    return NULL;
}

static struct error *check_file(const char *path, off_t *size, unsigned *format)
{
    // Opening a pipe would wait for its writer.
    CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_create("%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_create("it is %s", S_ISDIR(status.st_mode) ? "a folder" : "not a plain file");
    struct header header = {0};
    ssize_t length = read(fd, &header, sizeof header);
    if (length < 0)
        return error_create("%s", strerror(errno));
    *size = status.st_size;
    *format = be32toh(header.user_version);
    return check_header(&header, (size_t)length, status.st_size);
}

// As immutable, it needs no locks, and no journal that lies beside it is played into it.
static char *immutable_uri(const char *path)
{
    CLEANUP_FREE char *encoded = memory_zeroed(strlen(path) + 1, 3);
    for (size_t i = 0; path[i]; i++)
        snprintf(&encoded[3 * i], 4, "%%%02x", (unsigned char)path[i]);
    return text_format("file:%s%s?immutable=1", path[0] == '/' ? "" : "./", encoded);
}

// SQLite would resolve a path from the root, which fails below a folder that may not be searched.
// It needs that only to find journals and locks, and we use neither.
static int keep_path(sqlite3_vfs *system, const char *path, int size, char *kept)
{
    (void)system;
    return snprintf(kept, (size_t)size, "%s", path) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

const char *profile_file_system(void)
{
    static sqlite3_vfs system;
    if (!system.zName) {
        system = *sqlite3_vfs_find("unix-none");
        system.zName = "fathom";
        system.mxPathname = PATH_MAX; // SQLite's own end at 512 bytes
        system.xFullPathname = keep_path;
        sqlite3_vfs_register(&system, false);
    }
    return system.zName;
}

static struct error *open_database(const char *path, off_t size, sqlite3 **database)
{
    CLEANUP_FREE char *uri = immutable_uri(path);
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    int status = sqlite3_open_v2(uri, database, flags, profile_file_system());
    if (status != SQLITE_OK) {
        int number = status_error_number(*database, status);
        return error_create("%s", number ? strerror(number) : sqlite3_errmsg(*database));
    }
    sqlite3_db_config(*database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(*database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(*database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(*database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_drop_modules(*database, NULL);
    sqlite3_limit(*database, SQLITE_LIMIT_LENGTH, (int)MIN_OF(size, INT_MAX));
    status = sqlite3_exec(*database, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
    return status == SQLITE_OK ? NULL : status_read_error(*database, status);
}

// A view counts too, so that one in the place of a table is refused and not taken for no table.
static struct error *list_tables(struct profile_input *input)
{
    const char *sql = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')";
    CLEANUP(statement_cleanup) sqlite3_stmt *row = NULL;
    int status = sqlite3_prepare_v2(input->database, sql, -1, &row, NULL);
    while (row && (status = sqlite3_step(row)) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(row, 0);
        *array_push(&input->tables) = arena_keep(&input->arena, text_copy(name ?: ""));
    }
    return status == SQLITE_DONE ? NULL : status_read_error(input->database, status);
}

struct error *input_open(struct profile_input *input, const char *path)
{
    *input = (struct profile_input){0};
    off_t size = 0;
    TRY(check_file(path, &size, &input->format));
    TRY(open_database(path, size, &input->database));
    return list_tables(input);
}

void input_close(struct profile_input *input)
{
    sqlite3_close(TAKE(input->database));
    array_deinit(&input->tables);
    array_deinit(&input->name_parts);
    arena_deinit(&input->arena);
}

bool input_has_table(const struct profile_input *input, const char *name)
{
    array_for_each (table, &input->tables)
        if (strcasecmp(*table, name) == 0)
            return true;
    return false;
}
