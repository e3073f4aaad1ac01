#include "isa/machine_code.h"

#include <string.h>
#include <sys/prctl.h>

#include "base/macros.h"

enum form {
    NEON, // bit 30 doubles the width, and bit 22 the elements
    NEON_HALF,
    SVE, // bits 22 and 23 give the size of the elements; 0 is half precision too
};

static const struct {
    uint32_t mask;
    uint32_t value;
    enum form form;
} patterns[] = {
    {0xbf20fc00, 0x0e20d400, NEON},      // fadd, fsub
    {0xbf20fc00, 0x0e20cc00, NEON},      // fmla, fmls
    {0x9fa0fc00, 0x0e20dc00, NEON},      // fmul, fmulx
    {0xbfa0fc00, 0x2e20fc00, NEON},      // fdiv
    {0xbfa0fc00, 0x2e20d400, NEON},      // faddp
    {0xbfbffc00, 0x2ea1f800, NEON},      // fsqrt
    {0xbf80b400, 0x0f801000, NEON},      // fmla and fmls by element
    {0x9f80f400, 0x0f809000, NEON},      // fmul and fmulx by element
    {0xbf60fc00, 0x0e401400, NEON_HALF}, // fadd, fsub
    {0xbf60fc00, 0x0e400c00, NEON_HALF}, // fmla, fmls
    {0xbfe0dc00, 0x2e401c00, NEON_HALF}, // fmul, fdiv
    {0xff20f000, 0x65000000, SVE},       // fadd, fsub and fmul without a predicate
    {0xff24e000, 0x65008000, SVE},       // fadd, fsub, fmul and fsubr with one, or an immediate
    {0xff3ee000, 0x650c8000, SVE},       // fdiv, fdivr
    {0xff3fe000, 0x650da000, SVE},       // fsqrt
    {0xff200000, 0x65200000, SVE},       // fmla, fmad and their negations
    {0xff20f800, 0x64200000, SVE},       // fmla and fmls by element
    {0xff20fc00, 0x64202000, SVE},       // fmul by element
};

// A process may choose another length than the system's, but hardly any does.
static unsigned sve_bytes(void)
{
    int setting = prctl(PR_SVE_GET_VL);
    return setting < 0 ? 0 : setting & PR_SVE_VL_LEN_MASK;
}

unsigned instruction_vector_lanes(const uint8_t *code, size_t size)
{
    uint32_t word = 0;
    memcpy(&word, code, MIN_OF(size, sizeof word));
    unsigned neon_bytes = 8U << (word >> 30 & 1), size_field = word >> 22 & 3;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if ((word & patterns[i].mask) != patterns[i].value)
            continue;
        if (patterns[i].form == NEON)
            return neon_bytes / (4U << (size_field & 1));
        if (patterns[i].form == NEON_HALF)
            return neon_bytes / 2;
        return sve_bytes() >> MAX_OF(size_field, 1);
    }
    return 0;
}
