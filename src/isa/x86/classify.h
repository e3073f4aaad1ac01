// Says what an x86-64 instruction does, in the terms in which it is counted.
#pragma once

#include <Zydis/DecoderTypes.h>
#include <stdbool.h>

#include "isa/class.h"

// What the translator must measure at each execution, to supply the class's units. Masks are read
// before the instruction runs, since gathers and compares overwrite theirs.
enum unit_source {
    UNITS_NONE,
    UNITS_OPMASK,      // set bits among the low `lanes` of register k`mask_register`
    UNITS_VECTOR_MASK, // elements of xmm or ymm `mask_register` whose top bit is set
    UNITS_REPEATS,     // steps of a string instruction with a repeat prefix
};

struct unit_measure {
    enum unit_source source;
    uint8_t mask_register;
    uint8_t lanes;
    uint8_t element_bytes; // of a vector mask: 1, 4 or 8
};

struct classification {
    struct instruction_class class;
    struct unit_measure units;
};

// `operands` holds all of the instruction's operands, hidden ones too. It calls nothing in Zydis or
// libc, and runs for every instruction that a program reaches, so integer code must be quick.
struct classification instruction_classify(const ZydisDecodedInstruction *instruction,
                                           const ZydisDecodedOperand *operands);
