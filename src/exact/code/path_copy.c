#include "exact/code/path_copy.h"

#include "exact/code/recording.h"

// The original of each instruction on the path, and then the position that follows the last.
static struct position originals[RECORDING_MOST_INSTRUCTIONS + 1];
static bool is_transfer[RECORDING_MOST_INSTRUCTIONS];

static bool list_originals(const struct recorded_transfer *last)
{
    originals[last->length] = fragment_start(last->fragment);
    bool exists = !last->fragment->superblock->dead;
    for (const struct recorded_transfer *transfer = last; transfer->earlier;
         transfer = transfer->earlier) {
        struct position at = fragment_start(transfer->earlier->fragment);
        for (unsigned i = transfer->earlier->length; i < transfer->length;
             i++, at = position_next(at)) {
            originals[i] = at;
            is_transfer[i] = i + 1 == transfer->length;
            exists &= !at.superblock->dead;
        }
    }
    return exists;
}

static bool is_last_of_copy(unsigned index)
{
    return is_transfer[index] || originals[index].ordinal + 1 == originals[index].superblock->count;
}

// Copies the instructions from `first` up to `end`, which lie in one superblock.
static struct superblock *copy(unsigned first, unsigned end, struct position next)
{
    struct position from = originals[first], last = originals[end - 1];
    const struct superblock *original = from.superblock;
    struct superblock *superblock = superblocks_allocate(
        &(struct superblock){
            .address = position_address(from),
            .module_offset = original->module_offset + from.offset,
            .size = (uint16_t)(last.offset + position_instruction(last).length - from.offset),
            .count = (uint16_t)(end - first),
            .bytes = position_bytes(from),
            .next = next,
            .original = original,
            .is_own = original->is_own,
            .allocator = from.ordinal ? 0 : original->allocator,
        },
        original->instructions + from.ordinal);
    if (is_transfer[end - 1])
        instruction_follow(&superblock->instructions[superblock->count - 1]);
    return superblock;
}

struct superblock *path_copy(struct hot_path *path, const struct recorded_transfer *last)
{
    if (!last->length || !list_originals(last))
        return NULL;
    // A superblock may only fall into an earlier one, so the last is made first.
    struct position next = originals[last->length];
    for (unsigned end = last->length, first; end > 0; end = first) {
        for (first = end - 1; first > 0 && !is_last_of_copy(first - 1);)
            first--;
        struct position from = originals[first];
        const struct ledger_superblock *record = from.superblock->record;
        next = (struct position){.superblock = copy(first, end, next)};
        next.superblock->path = path;
        superblocks_add(next.superblock, record->module, record->address + from.offset,
                        record->instructions + from.ordinal);
    }
    path->checks = checks_plan(next, !path->checks_late);
    return next.superblock;
}
