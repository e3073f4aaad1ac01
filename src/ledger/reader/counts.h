// Solves a ledger's edge counters into exact counts, by instruction and by thread.
#pragma once

#include "ledger/reader/reader.h"

// Instructions in a row that all ran equally often, summed over threads. An address recurs if it
// was translated more than once. Generated code whose piece went at a flush of the code cache is
// known only by class: its `length` is 0, and its `taken` means nothing.
struct executed_block {
    uint64_t address;
    uint64_t executions; // never 0
    uint64_t units;      // of the last instruction; the others have none
    uint32_t module;     // in the reader's `modules`
    uint32_t first;      // in `instructions` of struct ledger_counts
    uint32_t count;
    uint32_t size; // in bytes
};

// One instruction of a block.
struct executed_instruction {
    uint64_t address;
    uint64_t executions;
    union {
        uint64_t units; // see instruction_class_add
        uint64_t taken; // of a conditional branch, which has no units
    };
    uint32_t module;
    uint16_t class; // in the reader's `classes`
    uint8_t length;
};

struct ledger_counts {
    // These come superblock by superblock, and so mostly in the order of their addresses.
    ARRAY(struct executed_block) blocks;
    ARRAY(struct ledger_instruction) instructions;
    ARRAY(struct exact_counts) threads; // one for each of the reader's `threads`
};

// Makes `instruction` the block's one of that index. Unless that is 0, it must be the one before.
static inline bool executed_block_step(const struct ledger_counts *counts,
                                       const struct executed_block *block, uint32_t index,
                                       struct executed_instruction *instruction)
{
    if (index == block->count)
        return false;
    struct ledger_instruction code = counts->instructions.items[block->first + index];
    *instruction = (struct executed_instruction){
        .address = index ? instruction->address + instruction->length : block->address,
        .executions = block->executions,
        .units = index + 1 == block->count ? block->units : 0,
        .module = block->module,
        .class = code.class,
        .length = code.length,
    };
    return true;
}

#define for_each_executed(instruction, counts, block)                        \
    for (uint32_t index_ = 0, once_ = 1; once_; once_ = 0)                   \
        for (struct executed_instruction step_ = {0}, *instruction = &step_; \
             executed_block_step(counts, block, index_, &step_); index_++)

// Adds a block of that instruction alone.
void ledger_counts_add(struct ledger_counts *counts,
                       const struct executed_instruction *instruction);

// Reads the counters as they are now, for the code that the reader knew at its last refresh. The
// caller deinits `counts` after a failure too.
MUST_USE struct error *ledger_counts_init(struct ledger_counts *counts,
                                          const struct ledger_reader *reader);
// The same without `blocks` and `instructions`.
MUST_USE struct error *ledger_counts_init_by_thread(struct ledger_counts *counts,
                                                    const struct ledger_reader *reader);
void ledger_counts_deinit(struct ledger_counts *counts);

// The counts of a whole ledger so far. It starts as `{0}`.
struct ledger_totals {
    struct exact_counts sum;
    ARRAY(struct exact_counts) slots;
    // The reader's, at the last update:
    uint32_t refreshes;
    uint64_t flush_step;
};

// Solves only the slots that have changed since the last call.
MUST_USE struct error *ledger_totals_update(struct ledger_totals *totals,
                                            const struct ledger_reader *reader);
void ledger_totals_deinit(struct ledger_totals *totals);
