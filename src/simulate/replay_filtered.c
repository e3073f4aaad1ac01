// Follows one line in 64 through L2 and the last level. That is cheap enough for bursts that are
// long enough to fill a large cache. Whole lines are chosen, so a followed line is seen at each
// use.
#include "simulate/replay.h"

static void stream(struct model *model, struct access_counts *counts, uint64_t line, uint64_t size)
{
    counts->filtered.streamed_bytes += size;
    if (model->burst.kind == BURST_FILTERED)
        model->totals->filtered_written_bytes += size * FILTER_RATIO;
    reuse_stack_invalidate(&model->filtered_l2, line);
    replay_request(model, (struct request){line, REQUEST_INVALIDATE, true, true, counts});
}

static void follow_line(struct model *model, struct access_counts *counts, uint64_t line,
                        bool writes)
{
    struct reuse reuse = reuse_stack_access(&model->filtered_l2, line, writes);
    enum request_kind kind = reuse.outcome == REUSE_HIT ? REQUEST_WRITE
                             : writes                   ? REQUEST_READ_TO_WRITE
                                                        : REQUEST_READ;
    if (reuse.outcome == REUSE_UNKNOWN) {
        counts->filtered.l2_unknown++;
        model->l2_filling.new_lines++;
        model->l2_filling.stale_lines += reuse.was_stale;
    } else if (reuse.outcome == REUSE_MISS) {
        model->l2_filled.new_lines++;
        counts->filtered.l2_misses++;
        if (model->burst.kind == BURST_FILTERED)
            model->totals->filtered_l2_misses += FILTER_RATIO;
    }
    if (sighting_is_due(++counts->followed))
        replay_sight_line(model, counts, line,
                          model->burst.kind == BURST_FILTERED ? SIGHTING_IN_LONG_BURST
                                                              : SIGHTING_IN_SHORT_BURST);
    if (reuse.outcome != REUSE_HIT)
        replay_sight_line(model, counts, line, SIGHTING_L2_MISS);
    if (kind != REQUEST_WRITE || reuse.dirtied)
        replay_request(model, (struct request){line, kind, true, true, counts});
}

// A stream uses each line several times running, and a hot line of the stack all the time.
static inline void follow_unless_latest(struct model *model, struct access_counts *counts,
                                        uint64_t line, bool writes)
{
    const struct reuse_stack *stack = &model->filtered_l2;
    const struct reuse_entry *latest = &stack->entries[stack->entries[0].older];
    if (latest->line != line || latest->burst != stack->burst || latest->is_invalid ||
        writes > latest->is_dirty)
        follow_line(model, counts, line, writes);
}

static void follow_piece(struct model *model, struct block_counts *block, unsigned number,
                         uint64_t address, uint64_t size)
{
    unsigned flags = block->block->accesses[number].flags;
    uint64_t last = (address + size - 1) / LINE_BYTES;
    for (uint64_t line = address / LINE_BYTES; line <= last; line++) {
        if (!filter_keeps(line))
            continue;
        if (flags & ACCESS_STREAMS)
            stream(model, &block->accesses[number], line, size);
        else
            follow_unless_latest(model, &block->accesses[number], line, flags & ACCESS_WRITES);
    }
}

static uint64_t follow_any_block(struct model *model, struct block_counts *block,
                                 const uint64_t *words, bool counts_blocks)
{
    // Both replays of a detailed burst must follow as much, since they share the count.
    uint64_t accesses = 0,
             most_bytes = counts_blocks ? REPLAY_MOST_FILTERED_BYTES : REPLAY_MOST_DETAILED_BYTES;
    for (unsigned number = 0; number < block->block->access_count; number++) {
        const struct traced_access *access = &block->block->accesses[number];
        uint64_t elements =
            replay_each_piece(model, block, number, words, most_bytes, follow_piece);
        block->accesses[number].elements += counts_blocks ? elements : 0;
        accesses += access->form == ACCESS_REPEATED ? elements : 1;
        words += access->words;
    }
    return accesses;
}

// A plain access is known by its first byte. One that spans two lines nearly always has a
// neighbour that starts in the second.
void replay_filtered(struct model *model, const uint64_t *trace, const uint64_t *end,
                     bool counts_blocks)
{
    uint64_t accesses = 0;
    struct block_counts *block = NULL;
    const struct traced_block *previous = NULL;
    bool was_filled = reuse_stack_is_filled(&model->filtered_l2);
    while (trace < end) {
        const struct traced_block *description = trace_header_block(*trace++);
        if (description != previous)
            block = replay_counts_of(model, previous = description);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no description is NULL
        block->executions += counts_blocks;
        unsigned words = description->words;
        if (description->is_plain) {
            for (unsigned number = 0; number < words; number++) {
                uint64_t line = trace[number] / LINE_BYTES;
                if (__builtin_expect(filter_keeps(line), false))
                    follow_unless_latest(model, &block->accesses[number], line,
                                         description->accesses[number].flags & ACCESS_WRITES);
            }
            accesses += words;
        } else {
            accesses += follow_any_block(model, block, trace, counts_blocks);
        }
        accesses += description->more_accesses;
        trace += words;
    }
    (was_filled ? &model->l2_filled : &model->l2_filling)->accesses += accesses;
    if (counts_blocks) {
        model->totals->accesses += accesses;
        model->totals->filtered += accesses;
    }
}
