#include "isa/disassembly.h"

#include <stdio.h>

#include "base/macros.h"
#include "isa/machine_code.h"

#if defined(FATHOM_HAS_ZYDIS)
#include "isa/x86/formatter.h"
#endif

struct instruction_text disassemble(unsigned machine, const uint8_t *code, size_t size,
                                    uint64_t address)
{
    struct instruction_text result;
#if defined(FATHOM_HAS_ZYDIS)
    if (machine == EM_X86_64 && x86_format(code, size, address, result.text, sizeof result.text))
        return result;
#else
    (void)address;
#endif
    if (machine == EM_AARCH64 && size == sizeof(uint32_t)) {
        sprintf(result.text, ".inst 0x%02x%02x%02x%02x", code[3], code[2], code[1], code[0]);
        return result;
    }
    int used = sprintf(result.text, ".byte");
    for (size_t i = 0; i < MIN_OF(size, (size_t)MACHINE_LONGEST_INSTRUCTION); i++)
        used += sprintf(result.text + used, "%s 0x%02x", i ? "," : "", code[i]);
    return result;
}
