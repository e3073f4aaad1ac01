// Finds the tables that a function's `switch` statements jump through.
#pragma once

#include "collect/code/control_flow.h"

struct jump_table {
    uint64_t address;
    bool is_relative;        // its entries are 32-bit distances from its start, not addresses
    ARRAY(uint32_t) jumps;   // instructions
    ARRAY(uint32_t) targets; // instructions, each once
};

typedef ARRAY(struct jump_table) jump_table_list;

// `flow` has its direct edges. The indirect jumps whose tables cannot be found come last, together,
// as a table with no address.
jump_table_list jump_tables_find(const struct control_flow *flow);
void jump_tables_deinit(jump_table_list *tables);
