#include "isa/x86/formatter.h"

#include <Zydis/Formatter.h>

#include "base/macros.h"
#include "isa/x86/decoder.h"

bool x86_format(const uint8_t *code, size_t size, uint64_t address, char *text, size_t capacity)
{
    static const ZydisFormatterProperty turned_off[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING};
    struct decoded decoded;
    ZydisFormatter formatter;
    if (!x86_decode(code, size, &decoded) ||
        !ZYAN_SUCCESS(ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL)))
        return false;
    for (size_t i = 0; i < COUNT_OF(turned_off); i++)
        ZydisFormatterSetProperty(&formatter, turned_off[i], 0);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS,
                              ZYDIS_SIGNEDNESS_AUTO);
    return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
        &formatter, &decoded.instruction, decoded.operands,
        decoded.instruction.operand_count_visible, text, capacity, address, NULL));
}
