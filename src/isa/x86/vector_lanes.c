#include "isa/machine_code.h"

#if defined(FATHOM_HAS_ZYDIS)

#include <Zydis/Zydis.h>

#include "isa/x86/classify.h"

unsigned instruction_vector_lanes(const uint8_t *code, size_t size)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &instruction, operands)))
        return 0;
    struct classification kind = instruction_classify(&instruction, operands);
    struct exact_counts counts = {0};
    instruction_class_add(&kind.class, 1, kind.units.lanes, &counts);
    return (unsigned)counts.of[EXACT_VECTOR_ELEMENTS];
}

#endif
