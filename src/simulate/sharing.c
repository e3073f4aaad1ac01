#include "simulate/sharing.h"

enum {
    FEWEST_REWRITES = 4,
    FEWEST_CHANGES = 2,
};

// Longer than the gap between two detailed bursts, at any age of the job.
static const uint64_t MEMORY_NS = 700000000;

static void report_line(struct shared_lines *shared, const struct written_line *written,
                        uint32_t thread, uint64_t now_ns)
{
    struct shared_line *entry =
        &shared->lines[written->line * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SHARED_LINE_BITS)];
    if (entry->line != written->line || now_ns > entry->change_ns + MEMORY_NS)
        *entry = (struct shared_line){.line = written->line, .change_ns = now_ns, .thread = thread};
    if (entry->thread != thread) {
        entry->other_bytes = entry->bytes;
        entry->bytes = 0;
        entry->change_ns = now_ns;
        entry->thread = thread;
        entry->changes++;
    }
    entry->bytes |= written->bytes;
    if (entry->changes < FEWEST_CHANGES)
        return;
    struct observed_pattern *pattern = &written->writer->detailed.pattern;
    if (entry->other_bytes & written->bytes)
        pattern->truly_shared += written->rewrites;
    else
        pattern->falsely_shared += written->rewrites;
}

void sharing_report(struct shared_lines *shared, struct written_lines *written, uint32_t thread,
                    uint64_t now_ns)
{
    for (struct written_line *line = written->lines;
         line < written->lines + COUNT_OF(written->lines); line++) {
        if (line->rewrites >= FEWEST_REWRITES)
            report_line(shared, line, thread, now_ns);
        line->line = line->rewrites = 0;
    }
}
