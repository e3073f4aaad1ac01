// Tells a damaged file from a failure of the system. Private to this folder.
#pragma once

#include <sqlite3.h>

#include "base/error.h"

// The error number behind the status of the connection's last call, or 0 if there is none.
int status_error_number(sqlite3 *database, int status);

// Why the last call on a read-only connection failed. It does not name the file.
MUST_USE struct error *status_read_error(sqlite3 *database, int status);
