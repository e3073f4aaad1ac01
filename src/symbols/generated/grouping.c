// Pieces with one announcement are one function. Those without a name are joined where one falls,
// branches or returns from a call into another, unless something calls that one. A piece that lies
// amid a function is a part of it too, since jumps through tables cannot be followed.
#include "symbols/generated/grouping.h"

#include "base/cleanup.h"
#include "isa/machine_code.h"
#include "symbols/generated/provider.h"

enum {
    FARTHEST_BRANCH = 32 << 10,
    LONGEST_FUNCTION = 4 << 20,
    // Code that has no name, no sample and fewer instructions is not worth a row of its own.
    FEWEST_LISTED_EXECUTIONS = 10000,
    FILLER = 0xcc, // for the bytes that never ran; x86's breakpoint, which is one byte long
};

struct linking {
    const piece_list *pieces;
    struct piece_index index; // of those so far
    struct map awaited; // by address: the last piece that branched there, while none was there
    struct map called;
};

struct group {
    uint64_t start;
    uint64_t end;
    uint64_t first_ns;
    uint64_t replaced_ns;
    uint64_t executions;
    bool is_sampled;
    uint32_t root;
    uint8_t *code;
    uint64_t shift;
};

static uint32_t root_of(const piece_list *pieces, uint32_t number)
{
    while (pieces->items[number]->group != number) {
        struct piece *piece = pieces->items[number];
        number = piece->group = pieces->items[piece->group]->group;
    }
    return number;
}

static void join(const piece_list *pieces, uint32_t a, uint32_t b)
{
    a = root_of(pieces, a), b = root_of(pieces, b);
    pieces->items[MAX_OF(a, b)]->group = MIN_OF(a, b);
}

static bool lasted_until(const struct piece *piece, const struct piece *later)
{
    return !piece->replaced_by || piece->replaced_by->time_ns > later->time_ns;
}

static struct piece *present_at(const struct linking *linking, uint64_t address,
                                const struct piece *now)
{
    struct piece *found = piece_index_latest(&linking->index, address);
    return found && lasted_until(found, now) ? found : NULL;
}

static void link_to(struct linking *linking, uint32_t number, uint64_t target)
{
    const struct piece *piece = linking->pieces->items[number];
    if (target - piece->address + FARTHEST_BRANCH > 2 * FARTHEST_BRANCH + piece->size ||
        piece_holds(piece, target) || map_find(&linking->called, target))
        return;
    const struct piece *other = present_at(linking, target, piece);
    if (other)
        join(linking->pieces, number, other->group);
    else
        *map_insert(&linking->awaited, target, NULL) = number;
}

static void link_piece(struct linking *linking, uint32_t number)
{
    const piece_list *pieces = linking->pieces;
    struct piece *piece = pieces->items[number];
    struct step step = {.kind = STEP_END};
    for (size_t at = 0; at < piece->size; at += step.length) {
        step = machine_code_step(piece->bytes + at, piece->size - at, piece->address + at);
        const uint64_t *source = map_find(&linking->awaited, step.address);
        if (source && lasted_until(pieces->items[*source], piece) &&
            !map_find(&linking->called, step.address))
            join(pieces, number, (uint32_t)*source);
        if (step.target && step.kind == STEP_CALL)
            map_insert(&linking->called, step.target, NULL);
        else if (step.target)
            link_to(linking, number, step.target);
    }
    if (step.kind != STEP_END && step.kind != STEP_JUMP)
        link_to(linking, number, piece->address + piece->size);
    piece_index_add(&linking->index, piece);
}

static void link_all(const piece_list *pieces)
{
    struct linking linking = {.pieces = pieces};
    for (uint32_t i = 0; i < pieces->count; i++) {
        struct piece *piece = pieces->items[i];
        struct announcement *announcement = piece->announcement;
        piece->group = i;
        if (!announcement)
            link_piece(&linking, i);
        else if (announcement->group)
            piece->group = announcement->group - 1;
        else
            announcement->group = i + 1;
    }
    piece_index_deinit(&linking.index);
    map_deinit(&linking.awaited);
    map_deinit(&linking.called);
}

static uint64_t end_of(const struct piece *piece)
{
    return MIN_OF(piece->address + piece->size,
                  piece->announcement ? piece->announcement->end : UINT64_MAX);
}

// Indexed by the pieces' numbers; only those of roots are filled in.
static struct group *sum_groups(const piece_list *pieces)
{
    struct group *groups = memory_zeroed(pieces->count + 1, sizeof *groups);
    for (uint32_t i = 0; i < pieces->count; i++) {
        const struct piece *piece = pieces->items[i];
        uint32_t root = root_of(pieces, i);
        struct group *group = &groups[root];
        if (root == i)
            *group = (struct group){.start = UINT64_MAX,
                                    .first_ns = piece->time_ns,
                                    .replaced_ns = UINT64_MAX,
                                    .root = i};
        group->start = MIN_OF(group->start, piece->address);
        group->end = MAX_OF(group->end, end_of(piece));
        if (piece->replaced_by)
            group->replaced_ns = MIN_OF(group->replaced_ns, piece->replaced_by->time_ns);
        group->executions += piece->executions;
        group->is_sampled |= piece->number != 0;
    }
    return groups;
}

static int compare_starts(const void *first, const void *second)
{
    const struct group *a = first, *b = second;
    return COMPARE(a->start, b->start) ?: COMPARE(a->root, b->root);
}

static void join_overlapping(const piece_list *pieces)
{
    CLEANUP_FREE struct group *groups = sum_groups(pieces);
    qsort(groups, pieces->count, sizeof *groups, compare_starts);
    struct group *outer = NULL;
    for (struct group *group = groups; group < groups + pieces->count; group++) {
        if (!group->end || pieces->items[group->root]->announcement)
            continue;
        if (outer && group->start < outer->end && group->first_ns < outer->replaced_ns &&
            outer->first_ns < group->replaced_ns) {
            join(pieces, outer->root, group->root);
            outer->end = MAX_OF(outer->end, group->end);
        } else {
            outer = group;
        }
    }
}

static bool is_listed(const struct group *group, const struct announcement *announcement)
{
    return group->end - group->start <= LONGEST_FUNCTION &&
           (group->is_sampled ||
            group->executions >= (announcement ? 1 : FEWEST_LISTED_EXECUTIONS));
}

// Code that is rewritten at one address can be linked across its versions, whose bytes must not
// mix.
static bool fits_in(const struct group *group, const struct piece *piece)
{
    const uint8_t *code = group->code + (piece->address - group->start);
    size_t differing = 0;
    for (size_t i = 0; !piece->announcement && !piece->is_unread && i < piece->size; i++)
        differing += code[i] != FILLER && code[i] != piece->bytes[i];
    return differing <= LARGEST_PATCH;
}

void grouping_place(const piece_list *pieces, struct module *module)
{
    link_all(pieces);
    join_overlapping(pieces);
    CLEANUP_FREE struct group *groups = sum_groups(pieces);
    for (uint32_t i = 0; i < pieces->count; i++) {
        struct piece *piece = pieces->items[i];
        struct group *group = &groups[root_of(pieces, i)];
        size_t size = group->end - group->start;
        if (group->root == i && is_listed(group, piece->announcement)) {
            group->code = memset(memory_resize(NULL, size, 1), FILLER, size);
            group->shift = generated_provider_add(module, group->start, group->code, size,
                                                  piece->announcement) -
                           group->start;
        }
        piece->is_placed = group->code && fits_in(group, piece);
        piece->shift = group->shift;
        if (piece->is_placed && !piece->is_unread)
            memcpy(group->code + (piece->address - group->start), piece->bytes,
                   end_of(piece) - piece->address);
    }
}
