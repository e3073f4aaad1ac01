// Writes the regions of processes into a profile, and their misuse as notes.
#pragma once

#include "collect/process_rows.h"
#include "collect/regions/misuse.h"

struct region_rows {
    struct symbolizer *symbolizer;
    const struct counter_session *counters; // NULL when recovering
    struct misuse_notes misuse;
    size_t last_thread; // in the image whose region was written last
};

// Call it before any module_place.
void region_rows_want_lines(struct symbolizer *symbolizer, const image_list *images);
// Call it right after process_rows_add.
void region_rows_add(struct region_rows *rows, const struct process_rows *written,
                     const struct process *process);
// Also deinits the rows.
void region_rows_finish(struct region_rows *rows, struct profile_writer *writer);
