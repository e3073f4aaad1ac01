// How often each instruction of one module ran, over all processes. Private to this folder.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "isa/class.h"
#include "symbols/module.h"

struct tally_entry {
    uint64_t offset;
    uint64_t executions;
    uint64_t units;
    const struct instruction_class *class;
};

struct tally {
    struct module *module;
    ARRAY(struct tally_entry) entries; // in no order, and an offset may recur
    // Most modules of most runs are in one ledger alone, so this is made when a second one comes.
    struct map entry_by_offset;
    size_t indexed;
};

static inline void tally_entry_add_to(const struct tally_entry *entry, struct exact_counts *counts)
{
    instruction_class_add(entry->class, entry->executions, entry->units, counts);
}

static inline uint64_t tally_entry_flops(const struct tally_entry *entry)
{
    if (!entry->class->operation)
        return 0;
    struct exact_counts counts = {0};
    tally_entry_add_to(entry, &counts);
    return counts.of[EXACT_FLOPS];
}
