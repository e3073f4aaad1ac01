// Reduces what Zydis says of an instruction to what translating it needs.
#pragma once

#include "exact/arch.h"
#include "isa/x86/classify.h"
#include "isa/x86/decoder.h"

// What only rare instructions need.
struct instruction_details {
    struct unit_measure units;
    uint16_t used_registers;  // a bit for each general one
    uint32_t written_vectors; // likewise for the registers that it may change
    uint8_t written_opmasks;
    bool extended_base; // a base register would be one of r8 to r15
    bool legacy_encoding;
};

// What an instruction does to the stack, by distances from the stack pointer before it.
struct stack_use {
    int64_t change;
    int64_t store_end; // where its store ends, if `stores_only_there`
    bool is_unknown;   // it changes the pointer, or memory, in a way that is not described here
    bool stores_only_there; // on the stack
    bool keeps_order;       // no other thread could tell if a later load came before it
};

// Leaves `has_units` to the caller, who classifies the instruction.
enum decoding describe_instruction(const struct decoded *decoded, struct instruction *out);
struct instruction_details describe_details(const struct decoded *decoded);
struct stack_use describe_stack_use(const struct decoded *decoded);
