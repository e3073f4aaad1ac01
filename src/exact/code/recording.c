#include "exact/code/recording.h"

#include "exact/code/tracking.h"

// A hot path counts all its instructions at its start. That would mislead libfathom, whose own code
// reads the counts of a program with regions.
bool recording_can_copy(const struct superblock *superblock)
{
    return !superblock->is_volatile && !superblock->piece && !superblock->dead &&
           !(superblock->is_own && tracking_is_on());
}

struct recorded_transfer *recording_create(struct fragment *hot_edge)
{
    struct recorded_transfer *transfer = heap_allocate(&cache_heap, sizeof *transfer);
    transfer->fragment = hot_edge;
    return transfer;
}

// Whether the instruction at `position` is the one that made the transfer.
static bool is_at(const struct recorded_transfer *transfer, struct position position)
{
    return position_number(position) == transfer->fragment->from ||
           instruction_ends_superblock(position_instruction(position));
}

// Goes over the instructions that lead up to the transfer. An allocator is never inlined, since its
// return must go through the look-up (exact/objects/allocations.h).
static bool can_reach(struct recorded_transfer *transfer, struct instruction *last)
{
    for (struct position at = fragment_start(transfer->earlier->fragment);;
         at = position_next(at)) {
        bool enters_allocator = transfer->length && !at.ordinal && at.superblock->allocator;
        if (!recording_can_copy(at.superblock) || enters_allocator ||
            ++transfer->length > RECORDING_MOST_INSTRUCTIONS)
            return false;
        *last = position_instruction(at);
        transfer->depth += instruction_is_call(*last);
        if (is_at(transfer, at))
            return true;
    }
}

// An interpreter comes back to the same code without being in a loop, and does so by indirect
// jumps.
static struct recorded_transfer *find_loop(const struct recorded_transfer *transfer)
{
    struct recorded_transfer *earlier = transfer->earlier, *outer = earlier->loop;
    if (outer && (transfer->depth > outer->depth || transfer->kind == INSTRUCTION_RETURN))
        return outer;
    if (transfer->kind != INSTRUCTION_CONDITIONAL && transfer->kind != INSTRUCTION_JUMP)
        return NULL;
    for (; earlier->earlier && earlier->depth >= transfer->depth; earlier = earlier->earlier) {
        if (earlier->depth > transfer->depth)
            continue;
        if (earlier->kind == INSTRUCTION_INDIRECT_JUMP)
            break;
        if (earlier->fragment == transfer->fragment)
            return earlier->loop ?: earlier;
    }
    return NULL;
}

// The path then ends in the branch that leads back to its start. A return is better inlined.
static bool closes_path(const struct recorded_transfer *transfer)
{
    const struct recorded_transfer *first = transfer;
    while (first->earlier)
        first = first->earlier;
    return first->fragment == transfer->fragment && transfer->kind != INSTRUCTION_RETURN;
}

static bool can_follow(struct recorded_transfer *transfer)
{
    struct instruction instruction;
    if (!can_reach(transfer, &instruction) || !instruction_can_be_followed(instruction))
        return false;
    transfer->kind = instruction.kind;
    // Which caller a function has is known only if the call is on the path too.
    if (instruction.kind == INSTRUCTION_RETURN && transfer->depth-- == 0)
        return false;
    if (closes_path(transfer))
        return false;
    transfer->loop = find_loop(transfer);
    return recording_can_copy(transfer->fragment->superblock);
}

struct recorded_transfer *recording_add(struct recorded_transfer *earlier,
                                        struct fragment *fragment)
{
    struct recorded_transfer *transfer = earlier->later;
    while (transfer && transfer->fragment != fragment)
        transfer = transfer->next;
    if (!transfer) {
        transfer = heap_allocate(&cache_heap, sizeof *transfer);
        *transfer = (struct recorded_transfer){
            .fragment = fragment,
            .earlier = earlier,
            .next = earlier->later,
            .length = earlier->length,
            .depth = earlier->depth,
        };
        earlier->later = transfer;
        transfer->is_last = !can_follow(transfer);
        // A loop that is too long for the path gets one of its own.
        if (transfer->length > RECORDING_MOST_INSTRUCTIONS && earlier->loop)
            earlier->loop->is_last = true;
    }
    transfer->passes++;
    return transfer->is_last ? NULL : transfer;
}

// A branch that goes the other way costs no more than it did. A target that is not the expected one
// costs the check as well as the look-up, so nearly all passes must agree on it.
static bool is_usual(const struct recorded_transfer *transfer, bool trusts_targets)
{
    unsigned passes = transfer->passes, reached = transfer->earlier->passes;
    if (transfer->kind == INSTRUCTION_INDIRECT_JUMP || transfer->kind == INSTRUCTION_INDIRECT_CALL)
        return trusts_targets && 8 * passes >= 7 * reached;
    return 8 * passes >= 5 * reached;
}

// For a way that ends where the passes part. If that is in a loop, they made different numbers of
// iterations, and the loop is left out.
static const struct recorded_transfer *before_loops(const struct recorded_transfer *last)
{
    while (last->loop)
        last = last->loop->earlier;
    return last;
}

const struct recorded_transfer *recording_usual_way(const struct recorded_transfer *hot_edge,
                                                    bool trusts_targets)
{
    for (const struct recorded_transfer *last = hot_edge, *later;; last = later) {
        for (later = last->later; later && !is_usual(later, trusts_targets);)
            later = later->next;
        if (later && !later->is_last && 2 * later->passes >= hot_edge->passes)
            continue;
        return later && later->is_last ? last : before_loops(last);
    }
}
