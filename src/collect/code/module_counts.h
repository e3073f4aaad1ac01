// How often each instruction of one module ran, over all processes. Private to this folder.
#pragma once

#include "base/array.h"
#include "collect/simulation/code.h"
#include "isa/class.h"
#include "symbols/module.h"

struct counted_instruction {
    uint64_t offset : 56;
    uint64_t length : 8;
    uint64_t executions;
    union { // as in struct executed_instruction
        uint64_t units;
        uint64_t taken;
    };
    const struct instruction_class *class;
};

struct module_counts {
    struct module *module;
    ARRAY(struct counted_instruction) entries; // mostly in order, and an offset may recur
    // How many of them are in order and distinct. Most modules of most runs are in one ledger
    // alone, so that is seen to only when another comes.
    size_t settled;
    size_t next;           // where the next instruction to be added is likely to be
    uint64_t instructions; // the sums of the entries
    uint64_t flops;
    struct simulated_code simulated;
};

// Call it before adding the instructions of another ledger.
void module_counts_settle(struct module_counts *counts);
// Makes room for so many entries in all, which saves copying them as they grow.
void module_counts_reserve(struct module_counts *counts, size_t count);
// It is fastest in the order of the offsets.
void module_counts_add(struct module_counts *counts, const struct counted_instruction *entries,
                       size_t count);

// How many entries, from `first` on and at least that one, lie within `reach` bytes from it.
static inline size_t module_counts_within(const struct module_counts *counts, size_t first,
                                          uint64_t reach)
{
    const struct counted_instruction *entries = counts->entries.items;
    size_t end = first + 1;
    while (end < counts->entries.count &&
           (uint64_t)entries[end].offset - (uint64_t)entries[first].offset < reach)
        end++;
    return end - first;
}

static inline void counted_instruction_add_to(const struct counted_instruction *entry,
                                              struct exact_counts *counts)
{
    instruction_class_add(entry->class, entry->executions, entry->units, counts);
}

static inline uint64_t counted_instruction_flops(const struct counted_instruction *entry)
{
    if (!entry->class->operation)
        return 0;
    struct exact_counts counts = {0};
    counted_instruction_add_to(entry, &counts);
    return counts.of[EXACT_FLOPS];
}
