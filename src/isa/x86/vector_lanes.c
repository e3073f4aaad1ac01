#include "isa/machine_code.h"

#if defined(FATHOM_HAS_ZYDIS)

#include "isa/x86/classify.h"
#include "isa/x86/decoder.h"

unsigned instruction_vector_lanes(const uint8_t *code, size_t size)
{
    struct decoded decoded;
    if (!x86_decode(code, size, &decoded))
        return 0;
    struct classification kind = instruction_classify(&decoded.instruction, decoded.operands);
    struct exact_counts counts = {0};
    instruction_class_add(&kind.class, 1, kind.units.lanes, &counts);
    return (unsigned)counts.of[EXACT_VECTOR_ELEMENTS];
}

#endif
