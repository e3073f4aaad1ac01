#include "simulate/block_table.h"

#include <string.h>

enum {
    POOL_BYTES_PER_SLOT = 128
};

static size_t slot_count(const struct block_table *table)
{
    return (size_t)1 << (64 - table->slot_shift);
}

static size_t size_of(const struct traced_block *block)
{
    return sizeof(struct block_counts) + block->access_count * sizeof(struct access_counts);
}

void block_table_init(struct block_table *table, size_t bytes, struct carver *carver)
{
    table->pool = carve(carver, bytes, 1);
    table->capacity = bytes;
    table->slot_shift = __builtin_clzll(bytes / POOL_BYTES_PER_SLOT - 1);
    table->slots = carve(carver, slot_count(table), sizeof(struct block_counts *));
}

// Only what was used is touched: most programs' bursts meet a handful of blocks.
void block_table_clear(struct block_table *table)
{
    for (struct block_counts *counts = NULL; (counts = block_table_next(table, counts));) {
        size_t slot = block_table_slot(table, counts->block);
        while (table->slots[slot] != counts)
            slot = (slot + 1) % slot_count(table);
        table->slots[slot] = NULL;
    }
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): every table has a pool
    memset(table->pool, 0, table->used);
    table->used = table->count = 0;
}

struct block_counts *block_table_add(struct block_table *table, const struct traced_block *block)
{
    size_t slot = block_table_slot(table, block);
    while (table->slots[slot] && table->slots[slot]->block != block)
        slot = (slot + 1) & (slot_count(table) - 1);
    if (table->slots[slot])
        return table->slots[slot];
    if (table->used + size_of(block) > table->capacity || table->count >= slot_count(table) / 2)
        return NULL;
    struct block_counts *counts = (struct block_counts *)(table->pool + table->used);
    counts->block = block;
    table->used += size_of(block);
    table->count++;
    return table->slots[slot] = counts;
}

struct block_counts *block_table_next(const struct block_table *table,
                                      const struct block_counts *counts)
{
    size_t offset =
        counts ? (size_t)((const uint8_t *)counts - table->pool) + size_of(counts->block) : 0;
    return offset < table->used ? (struct block_counts *)(table->pool + offset) : NULL;
}
