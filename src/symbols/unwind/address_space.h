// One process image's code, as the unwinder sees it: each address leads to a numbered PC.
#pragma once

#include "symbols/address_map.h"
#include "symbols/generated/generated_code.h"
#include "symbols/symbolizer.h"
#include "symbols/unwind/pc_table.h"

struct address_space {
    struct symbolizer *symbolizer;
    struct pc_table *pcs;
    struct generated_code *generated;
    struct address_map map;
};

// The PC that was at `address` at that time, or PC_UNKNOWN.
uint32_t address_space_pc(struct address_space *space, uint64_t address, uint64_t time_ns);
// The same for the call that returns to `address`.
uint32_t address_space_caller(struct address_space *space, uint64_t address, uint64_t time_ns);
bool address_space_is_generated(struct address_space *space, uint64_t address, uint64_t time_ns);
