// Writes what the processes did in parallel runtimes into a profile.
#pragma once

#include "collect/process_rows.h"
#include "collect/sites/callers.h"

struct site_rows {
    struct callers callers;
};

// Call it before any module_place: it asks for the lines of the modules that made calls.
void site_rows_init(struct site_rows *rows, struct profile_writer *writer,
                    struct symbolizer *symbolizer, const struct job *job, const image_list *images);
// Writes the last notes, and releases `rows`.
void site_rows_finish(struct site_rows *rows);

// Fills in the times of its parallel runtime. False if that was started and never stopped.
bool site_rows_describe(const struct process *process, struct profile_process *row);
// Call it right after process_rows_add.
void site_rows_add(struct site_rows *rows, const struct process_rows *written,
                   const struct process *process);
