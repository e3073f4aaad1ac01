// A list is a sorted array. A block that is freed leaves its entry vacant, and a new one moves only
// the entries up to the next vacant one, so memory that is allocated again and again moves none.
#include "exact/objects/blocks.h"

#include "base/macros.h"
#include "exact/objects/sites.h"
#include "exact/process.h"
#include "exact/simulation/setup.h"

enum {
    MOST_BLOCKS = 8192,
    MOST_AFTER_THINNING = MOST_BLOCKS * 7 / 8,
    SMALL_BYTES = 64 << 10,
};

bool blocks_prepare(struct block_list *list)
{
    const size_t size = MOST_BLOCKS * sizeof *list->blocks;
    uint8_t *memory = list->blocks ? NULL : simulation_map(size + (1 << BLOCK_FILTER_BITS));
    if (memory) {
        list->blocks = (struct block *)memory;
        list->filter = memory + size;
    }
    return list->blocks != NULL;
}

static uint8_t *filter_of(const struct block_list *list, uint64_t address)
{
    return &list->filter[(uint32_t)address * BLOCK_FILTER_FACTOR >> (32 - BLOCK_FILTER_BITS)];
}

static uint64_t size_of(const struct block *block)
{
    return block->range.end - block->range.start;
}

// `sign` is 1 for a block that comes, and -1 for one that goes.
static void account(const struct block_list *list, const struct block *block, int sign)
{
    uint8_t *filter = filter_of(list, block->range.start);
    if (*filter < UINT8_MAX)
        *filter = (uint8_t)(*filter + sign);
    sites[block->site].heaviest = MAX_OF(sites[block->site].heaviest, block->weight);
    sites[block->site].blocks += (uint32_t)sign;
    sites_account(&sites[block->site], sign * (int64_t)(size_of(block) * block->counted),
                  size_of(block));
}

static void step_version(struct block_list *list)
{
    __atomic_add_fetch(&list->version, 1, __ATOMIC_SEQ_CST);
}

static size_t first_ending_after(const struct block_list *list, uint64_t address)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (list->blocks[middle].range.end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void blocks_remove(struct block_list *list, struct block *block)
{
    if (size_of(block))
        account(list, block, -1);
    block->range.end = block->range.start;
}

static void close_gaps(struct block_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (size_of(&list->blocks[i]))
            list->blocks[kept++] = list->blocks[i];
    }
    list->count = kept;
}

static void thin_out(struct block_list *list)
{
    struct block *end = list->blocks + list->count;
    uint32_t most = 0;
    for (const struct block *block = list->blocks; block < end; block++)
        most = MAX_OF(most, sites[block->site].blocks);
    for (struct block *block = list->blocks; block < end; block++) {
        struct site *site = &sites[block->site];
        if (2 * site->blocks < most)
            continue;
        site->drops_next = !site->drops_next;
        account(list, block, -1);
        if (!site->drops_next || block->weight > UINT32_MAX / 2) {
            block->range.end = block->range.start;
            continue;
        }
        block->weight *= 2;
        block->counted *= 2;
        account(list, block, 1);
    }
    close_gaps(list);
}

void blocks_add(struct block_list *list, struct block block)
{
    step_version(list);
    if (list->count == MOST_BLOCKS) {
        close_gaps(list);
        while (list->count > MOST_AFTER_THINNING)
            thin_out(list);
    }
    struct block *blocks = list->blocks;
    size_t index = first_ending_after(list, block.range.start), vacant = index;
    for (size_t i = index; i < list->count && blocks[i].range.start < block.range.end; i++) {
        blocks_remove(list, &blocks[i]);
        blocks[i].range = (struct range){block.range.end, block.range.end};
    }
    if (index && !size_of(&blocks[index - 1]))
        vacant = --index;
    while (vacant < list->count && size_of(&blocks[vacant]))
        vacant++;
    memmove(&blocks[index + 1], &blocks[index], (vacant - index) * sizeof *blocks);
    blocks[index] = block;
    list->count += vacant == list->count;
    account(list, &block, 1);
    step_version(list);
}

struct block *blocks_starting_at(const struct block_list *list, uint64_t address)
{
    size_t index = first_ending_after(list, address);
    return index < list->count && list->blocks[index].range.start == address ? &list->blocks[index]
                                                                             : NULL;
}

void blocks_cut(struct block_list *list, struct range range)
{
    for (size_t i = first_ending_after(list, range.start);
         i < list->count && list->blocks[i].range.start < range.end; i++) {
        struct block *block = &list->blocks[i];
        bool keeps_start = block->range.start < range.start;
        bool keeps_end = block->range.end > range.end;
        if (!keeps_start && !keeps_end) {
            blocks_remove(list, block);
        } else if (keeps_start != keeps_end) {
            account(list, block, -1);
            block->range = keeps_start ? (struct range){block->range.start, range.start}
                                       : (struct range){range.end, block->range.end};
            account(list, block, 1);
        }
    }
}

void blocks_count_in_full(struct block *block)
{
    sites_account(&sites[block->site], (int64_t)(size_of(block) * (block->weight - block->counted)),
                  0);
    block->counted = block->weight;
}

void blocks_clear_filter(struct block_list *list, uint64_t address)
{
    for (struct block *block = list->blocks; block < list->blocks + list->count; block++) {
        if (filter_of(list, block->range.start) == filter_of(list, address) &&
            size_of(block) < SMALL_BYTES)
            blocks_remove(list, block);
    }
}

enum block_search blocks_find(const struct block_list *list, uint64_t address, struct block *found)
{
    uint32_t version = __atomic_load_n(&list->version, __ATOMIC_ACQUIRE);
    size_t index = first_ending_after(list, address);
    *found = index < list->count ? list->blocks[index] : (struct block){0};
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (version % 2 || version != __atomic_load_n(&list->version, __ATOMIC_RELAXED))
        return BLOCK_LIST_BUSY;
    return range_holds(found->range, address) ? BLOCK_FOUND : BLOCK_ABSENT;
}
