// One thread's counts for the blocks that it has run since it last published them. The table has a
// fixed size, however large the program: when it is full, the counts are published early.
#pragma once

#include "simulate/carver.h"
#include "simulate/observed.h"
#include "simulate/reuse_stack.h"
#include "simulate/trace.h"

// How often lines were found in each segment of the reuse stack, of the accesses that got so far.
struct reuse_odds {
    uint32_t reached[REUSE_SEGMENTS];
    uint32_t found[REUSE_SEGMENTS];
};

// These are cleared at the end of a burst's warm-up. See observed.h for what they mean.
struct detailed_counts {
    uint64_t elements; // of a repeated instruction
    uint32_t l1_misses;
    uint32_t l2_misses;
    uint32_t last_misses;
    uint32_t tlb_misses;
    uint64_t written_bytes;
    struct observed_pattern pattern;
};

// In lines that the filter kept.
struct filtered_counts {
    uint32_t l2_misses;
    uint32_t l2_unknown;
    uint32_t last_misses;
    uint32_t half_cache_misses;
    uint32_t written;
    uint32_t streamed_bytes;
    uint32_t unknown[REUSE_SEGMENTS];
    uint32_t unknown_written[REUSE_SEGMENTS];
    struct reuse_odds odds;
};

struct access_counts {
    uint64_t elements; // of a repeated instruction, in the whole burst
    uint32_t object_countdown;
    uint32_t followed;  // uses of lines that the filter kept
    uint32_t sightings; // its list in the model's pool
    struct detailed_counts detailed;
    struct filtered_counts filtered;
};

struct block_counts {
    const struct traced_block *block;
    uint32_t executions;
    uint32_t detailed_executions;
    uint32_t mispredictions;
    struct access_counts accesses[];
};

struct block_table {
    uint8_t *pool;
    size_t capacity;
    size_t used;
    struct block_counts **slots; // open addressing; at most half are in use
    int slot_shift;
    size_t count;
};

void block_table_init(struct block_table *table, size_t bytes, struct carver *carver);
void block_table_clear(struct block_table *table);

// NULL if the block is new and there is no room.
struct block_counts *block_table_add(struct block_table *table, const struct traced_block *block);

static inline size_t block_table_slot(const struct block_table *table,
                                      const struct traced_block *block)
{
    return (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> table->slot_shift;
}

static inline struct block_counts *block_table_get(struct block_table *table,
                                                   const struct traced_block *block)
{
    struct block_counts *counts = table->slots[block_table_slot(table, block)];
    return counts && counts->block == block ? counts : block_table_add(table, block);
}

// Begin with NULL. Gives NULL at the end.
struct block_counts *block_table_next(const struct block_table *table,
                                      const struct block_counts *counts);
