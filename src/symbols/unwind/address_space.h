// Which code a process image has at which address, and had there until a moment ago.
#pragma once

#include "ledger/reader/reader.h"
#include "symbols/symbolizer.h"
#include "symbols/unwind/pc_table.h"

struct code_range {
    uint64_t start;
    uint64_t end;
    uint32_t mapping;
    uint64_t replaced_ns;
};

struct code_mapping {
    struct reader_module record;
    struct module *module; // opened when a sample first meets it
};

typedef ARRAY(struct code_range) code_range_list;

struct address_space {
    struct symbolizer *symbolizer;
    struct pc_table *pcs;
    ARRAY(struct code_mapping) mappings;
    code_range_list current; // ascending, and disjoint
    code_range_list replaced;
};

void address_space_deinit(struct address_space *space);

// Copies the record. It takes the place of what it overlaps.
void address_space_add(struct address_space *space, const struct reader_module *record);
// Call it when all samples up to now have been looked up.
void address_space_forget_replaced(struct address_space *space);

bool address_space_holds(const struct address_space *space, uint64_t address);
// The PC that was at `address` at that time, or PC_UNKNOWN.
uint32_t address_space_pc(struct address_space *space, uint64_t address, uint64_t time_ns);
