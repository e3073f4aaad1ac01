// Opens a profile that anyone may have written. Private to this folder.
#pragma once

#include <sqlite3.h>

#include "base/error.h"

// The name of an SQLite file system that takes no locks, and paths as long as the kernel does.
const char *profile_file_system(void);

// The connection is read-only, and runs no view, trigger or virtual table of the file's. The caller
// closes it, after an error too. Errors do not name the file.
MUST_USE struct error *profile_open_database(const char *path, sqlite3 **database);
