// The file under a profile writer: its life, and the insertion of rows. Private to this folder.
#pragma once

#include "profile/cell.h"
#include "profile/writer.h"

// Takes a cell for each column but the id, and gives the row's number, which is its id.
profile_id store_insert(struct profile_writer *writer, enum profile_table table,
                        const struct cell *cells);
// Inserts the row unless one with the same key was interned before. That one then gains its sums.
profile_id store_intern(struct profile_writer *writer, enum profile_table table,
                        const struct cell *cells);
// Runs any statement. No row may be inserted afterwards. It is prepared once for the address of
// `sql`.
void store_execute(struct profile_writer *writer, const char *sql, const struct cell *cells,
                   size_t count);

// The hash of the cells that have their bit set in `key`.
uint64_t cells_hash(uint64_t seed, const struct cell *cells, uint32_t key);
