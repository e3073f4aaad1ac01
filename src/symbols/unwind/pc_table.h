// The places in code that samples have met, numbered, each with what unwinding needs to know of it.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "isa/machine_code.h"
#include "symbols/module.h"
#include "symbols/unwind/frame_rules.h"

enum {
    PC_CUT,     // stands for the callers that could not be found
    PC_UNKNOWN, // an address in no known mapping
    PC_FIRST_REAL,
};

// What is not needed for every PC is read when it is first asked for.
struct pc_entry {
    struct module *module;
    uint64_t offset; // of an interrupted instruction, or of the last byte of a call
    bool is_generated;
    bool rules_read;
    bool code_read;
    struct frame_rules *rules;
    struct pc_code {
        bool in_function;
        bool ends_call;
        uint64_t function_start;
        uint64_t call_target; // of a direct call, or 0
        struct return_place return_place;
    } code;
};

struct pc_table {
    ARRAY(struct pc_entry) all;
    struct map module_numbers;
    struct map numbers;
};

void pc_table_init(struct pc_table *pcs);
void pc_table_deinit(struct pc_table *pcs);

uint32_t pc_table_intern(struct pc_table *pcs, struct module *module, uint64_t offset);
// A PC of generated code, whose offset is set later. It takes `rules`, which may be NULL.
uint32_t pc_table_add(struct pc_table *pcs, struct module *module, struct frame_rules *rules);
// NULL if the code has none.
const struct frame_rules *pc_table_rules(struct pc_table *pcs, uint32_t number);
// The PC with its `code`.
struct pc_entry pc_table_code(struct pc_table *pcs, uint32_t number);
