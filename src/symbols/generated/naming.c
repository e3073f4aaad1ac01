// A piece takes the latest name that had been given to its address when it first ran. That name is
// void once other code has run in its place. If there is none, the piece takes the first that was
// given later, since some compilers buffer their output, and the JVM writes it all as it exits. But
// the last name of an address belongs to the last code there.
#include "symbols/generated/naming.h"

#include "base/cleanup.h"
#include "symbols/range_index.h"

enum {
    PATCHED_SHARE = 4, // one part in so many
    // A piece is compared with each that it overlaps, so the oldest of very many count as replaced.
    MOST_VERSIONS = 256,
};

static bool is_other_code(const struct piece *a, const struct piece *b)
{
    uint64_t start = MAX_OF(a->address, b->address), differing = 0;
    uint64_t end = MIN_OF(a->address + a->size, b->address + b->size);
    for (uint64_t at = start; at < end; at++)
        differing += a->bytes[at - a->address] != b->bytes[at - b->address];
    return differing > LARGEST_PATCH && differing > (end - start) / PATCHED_SHARE;
}

static void find_replaced(const piece_list *pieces)
{
    CLEANUP(piece_index_deinit) struct piece_index index = {0};
    piece_list found = {0};
    array_for_each (item, pieces) {
        struct piece *piece = *item;
        piece_index_overlapping(&index, piece->address, piece->address + piece->size, &found);
        for (size_t i = 0; i < found.count; i++) {
            if (i >= MOST_VERSIONS || is_other_code(found.items[i], piece))
                found.items[i]->replaced_by = piece;
        }
        piece_index_add(&index, piece);
    }
    array_deinit(&found);
}

static bool came_before(const struct announcement *announcement, const struct piece *piece)
{
    return announcement->perf_map_size && piece->perf_map_size != UNKNOWN_MAP_SIZE
               ? announcement->perf_map_size <= piece->perf_map_size
               : announcement->time_ns <= piece->time_ns;
}

// Announcements lie in their array in the order in which they were made.
static struct announcement *choose(const struct piece *piece, struct announcements *announcements,
                                   const struct range_index *index)
{
    struct announcement *latest_before = NULL, *first_after = NULL, *last = NULL;
    for (const struct indexed_range *range = range_index_last_starting_by(index, piece->address);
         range; range = range_index_enclosing(index, range)) {
        struct announcement *each = &announcements->all.items[range->value];
        if (piece->address >= range->end)
            continue;
        last = !last || each > last ? each : last;
        if (came_before(each, piece))
            latest_before = !latest_before || each > latest_before ? each : latest_before;
        else if (!each->replaced_ns || each->replaced_ns > piece->time_ns)
            first_after = !first_after || each < first_after ? each : first_after;
    }
    if (latest_before &&
        (!latest_before->replaced_ns || latest_before->replaced_ns > piece->time_ns))
        return latest_before;
    return piece->replaced_by && first_after == last ? NULL : first_after;
}

static void assign(const piece_list *pieces, struct announcements *announcements)
{
    CLEANUP(range_index_deinit) struct range_index index = {0};
    for (uint32_t i = 0; i < announcements->all.count; i++)
        range_index_add(&index, announcements->all.items[i].start, announcements->all.items[i].end,
                        i);
    range_index_sort(&index);
    array_for_each (item, pieces) {
        struct piece *piece = *item;
        struct announcement *chosen = choose(piece, announcements, &index);
        if (!chosen)
            continue;
        piece->announcement = piece->announcement ?: chosen;
        // A piece may run on past its function's end, and be replaced only there.
        const struct piece *next = piece->replaced_by;
        if (next && next->address < chosen->end)
            chosen->replaced_ns = MIN_OF(chosen->replaced_ns ?: UINT64_MAX, next->time_ns);
    }
}

void naming_assign(const piece_list *pieces, struct announcements announcements[ANNOUNCER_COUNT])
{
    find_replaced(pieces);
    for (int announcer = 0; announcer < ANNOUNCER_COUNT; announcer++)
        assign(pieces, &announcements[announcer]);
}
