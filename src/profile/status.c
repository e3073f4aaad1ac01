#include "profile/status.h"

#include <errno.h>
#include <string.h>

// Of the database's own file, not of a temporary one.
static int last_file_error(sqlite3 *database)
{
    int number = 0;
    sqlite3_file_control(database, NULL, SQLITE_FCNTL_LAST_ERRNO, &number);
    return number;
}

int status_error_number(sqlite3 *database, int status)
{
    switch (status) {
    case SQLITE_NOMEM:
        return ENOMEM;
    case SQLITE_FULL:
        return ENOSPC;
    case SQLITE_CANTOPEN:
        return sqlite3_system_errno(database);
    case SQLITE_IOERR:
        return last_file_error(database) ?: sqlite3_system_errno(database) ?: EIO;
    case SQLITE_CORRUPT: // also what a read that fails with EIO becomes
        return last_file_error(database);
    default:
        return 0;
    }
}

struct error *status_read_error(sqlite3 *database, int status)
{
    int number = status_error_number(database, status);
    if (!number)
        return error_create("it is damaged (%s)", sqlite3_errmsg(database));
    if (status == SQLITE_NOMEM || last_file_error(database))
        return error_create("%s", strerror(number));
    // SQLite sorts in files what exceeds its cache.
    return error_create("its rows cannot be sorted in a temporary file (%s); set TMPDIR to a "
                        "folder with room",
                        strerror(number));
}
