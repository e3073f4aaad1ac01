// Reads a file in perf's jitdump format, which gives names with their times, and lines. A compiler
// makes the file known by mapping it as code. Private to this folder.
#pragma once

#include "symbols/generated/announcement.h"
#include "symbols/generated/compiler_file.h"

// It starts as zeros.
struct jitdump {
    struct compiler_file file;
    // The lines of the function that is loaded next.
    uint64_t rows_start;
    struct announced_line *rows;
    size_t row_count;
};

// Does nothing unless the path is that of a dump which the reader's process has written.
void jitdump_open(struct jitdump *dump, const char *path, const struct ledger_reader *reader);
// Adds the functions that are new.
void jitdump_read(struct jitdump *dump, const struct ledger_reader *reader,
                  struct announcements *announcements);
