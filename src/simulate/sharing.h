// Finds the cache lines that two threads keep writing.
//
// Each thread notes which bytes it writes of which lines. From time to time it reports the lines
// that it has written again and again, which a stream through an array never does. A line is shared
// once its reports have come from one thread, another, and then a different one again. The bursts
// of the two need not overlap, so a busy machine hides nothing.
#pragma once

#include "simulate/block_table.h"

enum {
    WRITTEN_LINE_BITS = 8,
    SHARED_LINE_BITS = 12,
};

// One thread's, since its last report.
struct written_lines {
    struct written_line {
        uint64_t line;
        uint64_t bytes; // a bit for each
        uint32_t rewrites;
        struct access_counts *writer;
    } lines[1 << WRITTEN_LINE_BITS];
};

// The process's. Zeros are empty.
struct shared_lines {
    struct shared_line {
        uint64_t line;
        uint64_t bytes;       // that `thread` wrote
        uint64_t other_bytes; // that the thread before it wrote
        uint64_t change_ns;   // when `thread` took over
        uint32_t thread;
        uint32_t changes;
    } lines[1 << SHARED_LINE_BITS];
};

static inline void written_lines_add(struct written_lines *written, uint64_t line, uint64_t bytes,
                                     struct access_counts *writer)
{
    struct written_line *entry =
        &written->lines[line * UINT64_C(0x9e3779b97f4a7c15) >> (64 - WRITTEN_LINE_BITS)];
    if (entry->line == line) {
        entry->rewrites += (entry->bytes & bytes) != 0;
        entry->bytes |= bytes;
        entry->writer = writer;
    } else if (entry->rewrites) {
        // A hot line is not pushed out by each line of a stream.
        entry->rewrites--;
    } else {
        *entry = (struct written_line){line, bytes, 0, writer};
    }
}

// Credits the writers of shared lines, and empties `written`. The caller guards `shared`.
void sharing_report(struct shared_lines *shared, struct written_lines *written, uint32_t thread,
                    uint64_t now_ns);
