// Copies of one process's generated code, each of instructions that follow one another. Private to
// this folder.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "symbols/generated/announcement.h"

#define UNKNOWN_MAP_SIZE UINT64_MAX

enum {
    // In bytes. Compilers patch a call's target, a constant or a function's entry.
    LARGEST_PATCH = 8
};

struct piece {
    uint64_t address;
    uint64_t time_ns;       // when it was first seen to run
    uint64_t perf_map_size; // at that time, or UNKNOWN_MAP_SIZE
    uint64_t expired_ns;    // from when it stands for no more samples; UINT64_MAX for never
    uint32_t size;
    uint32_t offset; // in a translator's ledger, or 0
    uint32_t round;  // the last in which it was listed in the ledger, or compared with memory
    uint32_t number; // among the pieces that samples have met, from 1; or 0
    bool is_kept;    // the ledger has it for good
    bool is_unread;  // it stands for a sampled address whose memory could not be read
    // The rest is set when the process has ended.
    uint32_t group; // the number of another piece of its function, or its own
    uint64_t executions;
    const struct piece *replaced_by;
    struct announcement *announcement;
    bool is_placed;
    uint64_t shift; // from its addresses to the module's, if it is placed
    uint8_t bytes[];
};

typedef ARRAY(struct piece *) piece_list;

// Finds pieces by address, the latest first. `{0}` is empty.
struct piece_index {
    struct map latest_by_line;
    ARRAY(struct piece_link {
        struct piece *piece;
        uint32_t earlier; // links are numbered from 1
    }) links;
};

// `bytes` is copied.
struct piece *piece_create(uint64_t address, const void *bytes, size_t size, uint64_t time_ns);

static inline bool piece_holds(const struct piece *piece, uint64_t address)
{
    return address - piece->address < piece->size;
}

void piece_index_deinit(struct piece_index *index);
void piece_index_add(struct piece_index *index, struct piece *piece);
// The piece that held the address at that time or, failing that, the first to hold it later.
struct piece *piece_index_find(const struct piece_index *index, uint64_t address, uint64_t time_ns);
// The last that was added of those that hold the address.
struct piece *piece_index_latest(const struct piece_index *index, uint64_t address);
// Replaces the list's contents with the pieces that overlap the range and have not been replaced.
void piece_index_overlapping(struct piece_index *index, uint64_t start, uint64_t end,
                             piece_list *found);
