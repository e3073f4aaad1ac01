// Reads /tmp/perf-PID.map, whose lines are "START SIZE NAME", with hexadecimal numbers. Private to
// this folder.
#pragma once

#include "symbols/generated/announcement.h"
#include "symbols/generated/compiler_file.h"

// It starts as zeros.
struct perf_map {
    struct compiler_file file;
    uint64_t read_ns;       // of the last look
    uint64_t consumed_hash; // tells a file that has been written anew
    size_t bad_lines;
};

// Adds the lines that are new. If the file is no longer what it was, it first drops the earlier.
void perf_map_read(struct perf_map *map, const struct ledger_reader *reader,
                   struct announcements *announcements);
