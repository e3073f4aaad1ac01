// Rows as people read them, in the table and on the screen.
#pragma once

#include "top/watch/row.h"

struct cell_text {
    char text[32];
};

// "~" comes before an estimate and "+" after a figure that lacks a part. "-" if it is absent.
struct cell_text column_cell(enum task_column column, struct reading reading, bool on_engine);

// These are harmless on a terminal, and the caller frees them.

// `command`, then the thread's own name in braces, its region in brackets and its hottest function.
char *task_label(const struct task_row *row, const char *command);
// "MOPS, MFLOPS: cause; remedy", for all columns that are absent for the same cause as `column`.
// NULL unless it is the first of them.
char *absence_words(const struct task_row *row, enum task_column column);
// "solve (heat.py:12)", or NULL. It may have control characters, and the caller frees it.
char *script_place_words(const struct task_row *row);
