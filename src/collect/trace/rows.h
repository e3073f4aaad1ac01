// Writes the spool into a profile, with what the numbers in it stand for.
#pragma once

#include "collect/process_rows.h"
#include "collect/trace/spool.h"
#include "profile/writer.h"

struct traced_image;

struct trace_rows {
    struct spool *spool; // NULL if no trace is written
    struct profile_writer *writer;
    struct map ledgers; // indexes of `images`, by the keys of their names
    ARRAY(struct traced_image) images;
};

void trace_rows_init(struct trace_rows *rows, struct spool *spool, struct profile_writer *writer);
// Call it right after process_rows_add, and before the names.
void trace_rows_add(struct trace_rows *rows, const struct process_rows *written,
                    const struct process *process);
// `name.trace` is filled in. Nothing is written if its number is 0.
void trace_rows_name(struct trace_rows *rows, const struct image *image,
                     struct profile_trace_name name);
// Writes the chunks and the notes, and releases `rows`.
void trace_rows_finish(struct trace_rows *rows, const struct job *job);
