// Turns the rows of each table into the items of a `struct profile`. Private to this folder.
#pragma once

#include <sqlite3.h>

#include "profile/reader.h"

// The arrays that are indexed by id must hold their item 0 already.
MUST_USE struct error *queries_fill(sqlite3 *database, struct profile *profile);
