#include "symbols/generated/pieces.h"

enum {
    LINE_BYTES = 256
};

struct piece *piece_create(uint64_t address, const void *bytes, size_t size, uint64_t time_ns)
{
    struct piece *piece = memory_zeroed(1, sizeof *piece + size);
    piece->address = address;
    piece->time_ns = time_ns;
    piece->perf_map_size = UNKNOWN_MAP_SIZE;
    piece->expired_ns = UINT64_MAX;
    piece->size = (uint32_t)size;
    memcpy(piece->bytes, bytes, size);
    return piece;
}

void piece_index_deinit(struct piece_index *index)
{
    map_deinit(&index->latest_by_line);
    array_deinit(&index->links);
    *index = (struct piece_index){0};
}

void piece_index_add(struct piece_index *index, struct piece *piece)
{
    uint64_t last = (piece->address + piece->size - 1) / LINE_BYTES;
    for (uint64_t line = piece->address / LINE_BYTES; line <= last; line++) {
        uint64_t *latest = map_insert(&index->latest_by_line, line, NULL);
        *array_push(&index->links) = (struct piece_link){piece, (uint32_t)*latest};
        *latest = index->links.count;
    }
}

struct piece *piece_index_find(const struct piece_index *index, uint64_t address, uint64_t time_ns)
{
    const uint64_t *latest = map_find(&index->latest_by_line, address / LINE_BYTES);
    struct piece *later = NULL;
    for (uint64_t at = latest ? *latest : 0; at; at = index->links.items[at - 1].earlier) {
        struct piece *piece = index->links.items[at - 1].piece;
        if (!piece_holds(piece, address) || time_ns >= piece->expired_ns)
            continue;
        if (piece->time_ns <= time_ns)
            return piece;
        later = piece;
    }
    return later;
}

struct piece *piece_index_latest(const struct piece_index *index, uint64_t address)
{
    const uint64_t *latest = map_find(&index->latest_by_line, address / LINE_BYTES);
    uint64_t at = latest ? *latest : 0;
    while (at && !piece_holds(index->links.items[at - 1].piece, address))
        at = index->links.items[at - 1].earlier;
    return at ? index->links.items[at - 1].piece : NULL;
}

// Replaced pieces are unlinked on the way, since one address may have thousands of them.
void piece_index_overlapping(struct piece_index *index, uint64_t start, uint64_t end,
                             piece_list *found)
{
    found->count = 0;
    for (uint64_t line = start / LINE_BYTES; start < end && line <= (end - 1) / LINE_BYTES;
         line++) {
        const uint64_t *latest = map_find(&index->latest_by_line, line);
        for (uint64_t at = latest ? *latest : 0; at; at = index->links.items[at - 1].earlier) {
            struct piece_link *link = &index->links.items[at - 1];
            while (link->earlier && index->links.items[link->earlier - 1].piece->replaced_by)
                link->earlier = index->links.items[link->earlier - 1].earlier;
            struct piece *piece = link->piece;
            if (!piece->replaced_by && piece->address < end &&
                start < piece->address + piece->size &&
                MAX_OF(piece->address, start) / LINE_BYTES == line)
                *array_push(found) = piece;
        }
    }
}
