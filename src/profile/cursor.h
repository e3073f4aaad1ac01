// Takes the columns of a query's row one after the other, trusting none. Private to this folder.
#pragma once

#include <sqlite3.h>

#include "base/arena.h"
#include "base/error.h"
#include "profile/rows.h"

struct row {
    sqlite3_stmt *statement;
    struct arena *arena; // keeps the texts
    int column;
    bool damaged; // a column was not what it must be
    int status;   // of the last call that prepared or stepped
};

void row_deinit(struct row *row);

// Moves to the next row of `sql`, which the first call prepares. False at the end, after a damaged
// row and on failure; `row_error` then tells which.
bool row_next(struct row *row, sqlite3 *database, const char *sql);
MUST_USE struct error *row_error(const struct row *row, sqlite3 *database);

// These give `otherwise` for NULL.
int64_t row_integer_or(struct row *row, int64_t otherwise);
const char *row_text_or(struct row *row, const char *otherwise);

// 0 for NULL.
uint64_t row_unsigned(struct row *row);
int row_int(struct row *row);
bool row_flag(struct row *row);
// An integer, which is taken as unsigned, or a real. False for NULL.
bool row_number(struct row *row, long double *number);
// Never NULL.
const char *row_text(struct row *row);
const char *row_blob(struct row *row, size_t *size);

// An id below `limit`. Only the optional one may be NULL, which gives 0.
profile_id row_id(struct row *row, size_t limit);
profile_id row_optional_id(struct row *row, size_t limit);
// The row's own id, which must be `expected`.
void row_own_id(struct row *row, size_t expected);
