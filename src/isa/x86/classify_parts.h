// The parts of instruction_classify. Each fills in its own fields.
#pragma once

#include "isa/x86/classify.h"

// The operation, precision, width, lanes and FLOPs.
void classify_work(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
                   struct classification *result);

// The loads and stores. It comes second, since a mask may already be measured for the work.
void classify_memory(const ZydisDecodedInstruction *instruction,
                     const ZydisDecodedOperand *operands, struct classification *result);

// Only EVEX has write masks, and k0 there means none.
static inline bool has_opmask(const ZydisDecodedInstruction *instruction)
{
    return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && instruction->raw.evex.aaa;
}

static inline struct unit_measure opmask_units(const ZydisDecodedInstruction *instruction,
                                               unsigned lanes)
{
    return (struct unit_measure){
        .source = UNITS_OPMASK, .mask_register = instruction->raw.evex.aaa, .lanes = lanes};
}
