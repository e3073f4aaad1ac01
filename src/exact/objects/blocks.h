// The blocks of memory that are being followed, by address. A list has a fixed size. When it is
// full, the sites with the most blocks lose every other one, and the rest stand for those too.
// Changing a list takes the process lock, and looking in it does not.
#pragma once

#include <stddef.h>

#include "base/address_range.h"

enum {
    BLOCK_FILTER_BITS = 16,
    BLOCK_FILTER_FACTOR = 0x61c88647,
};

struct block {
    struct range range; // empty in a vacant entry
    uint32_t weight;    // how many blocks it stands for
    uint32_t counted;   // how many of them its site's size includes
    uint16_t site;      // 0 for a thread's stack
};

struct block_list {
    struct block *blocks;
    size_t count;     // with the vacant ones
    uint32_t version; // odd during a change
    // How many blocks start at an address with each hash, so that translated code can tell that
    // one which is freed is not in the list.
    uint8_t *filter;
};

// False if there is no memory for it. It may be called again.
bool blocks_prepare(struct block_list *list);

// Replaces what it overlaps.
void blocks_add(struct block_list *list, struct block block);
// The block that starts at `address`, or NULL. The pointer holds until the next change.
struct block *blocks_starting_at(const struct block_list *list, uint64_t address);
void blocks_remove(struct block_list *list, struct block *block);
// Shortens or removes the blocks whose ends lie in `range`.
void blocks_cut(struct block_list *list, struct range range);
// Makes its site's size include all the blocks that it stands for.
void blocks_count_in_full(struct block *block);
// Removes the small blocks that the filter takes `address` for.
void blocks_clear_filter(struct block_list *list, uint64_t address);

enum block_search {
    BLOCK_ABSENT,
    BLOCK_FOUND,
    BLOCK_LIST_BUSY,
};

enum block_search blocks_find(const struct block_list *list, uint64_t address, struct block *found);
