// Writes the data objects into a profile, by name and source line. No address reaches it.
#pragma once

#include "base/source_files.h"
#include "collect/objects/tally.h"

struct data_rows {
    const struct data_tally *tally;
    struct profile_writer *writer;
    profile_id *ids; // of each tallied object; NULL if none was written
};

// `whole` is the sum over all code. Call this before any module_place.
void data_rows_want_lines(const struct data_tally *tally, const struct simulated_sum *whole);

// Writes the objects.
void data_rows_init(struct data_rows *rows, const struct data_tally *tally,
                    const struct simulated_sum *whole, const struct source_choice *sources,
                    struct profile_writer *writer);
void data_rows_deinit(struct data_rows *rows);
// Writes which of them the access with that `id` used.
void data_rows_add_access(const struct data_rows *rows, struct data_frame instruction,
                          unsigned operand, profile_id id);
