#include "isa/machine_code.h"

#include <string.h>

#include "base/macros.h"

#define NOP 0xd503201f

enum {
    INSTRUCTION_SIZE = 4,
    PAGE_BITS = 12
};

// The displacement, in instructions, is the `bits` bits from bit `shift` up.
static const struct {
    uint32_t mask;
    uint32_t value;
    enum step_kind kind;
    uint8_t shift;
    uint8_t bits;
} patterns[] = {
    {0xffffffff, 0xd503203f, STEP_PAUSE, 0, 0},   // yield
    {0xffffffff, 0xd503205f, STEP_PAUSE, 0, 0},   // wfe
    {0xfffff0ff, 0xd50330df, STEP_PAUSE, 0, 0},   // isb
    {0xfc000000, 0x14000000, STEP_JUMP, 0, 26},   // b
    {0xfc000000, 0x94000000, STEP_CALL, 0, 26},   // bl
    {0xff000000, 0x54000000, STEP_BRANCH, 5, 19}, // b.cond
    {0x7e000000, 0x34000000, STEP_BRANCH, 5, 19}, // cbz, cbnz
    {0x7e000000, 0x36000000, STEP_BRANCH, 5, 14}, // tbz, tbnz
    {0xfffffc1f, 0xd61f0000, STEP_JUMP, 0, 0},    // br
    {0xfffffc1f, 0xd63f0000, STEP_CALL, 0, 0},    // blr
    {0xfffff000, 0xd65f0000, STEP_END, 0, 0},     // ret, retaa, retab
};

static uint64_t field(uint32_t word, unsigned shift, unsigned bits)
{
    return (word >> shift) & ((UINT64_C(1) << bits) - 1);
}

static uint64_t signed_field(uint32_t word, unsigned shift, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (field(word, shift, bits) ^ sign) - sign;
}

struct step machine_code_step(const uint8_t *code, size_t size, uint64_t address)
{
    struct step step = {.address = address, .length = INSTRUCTION_SIZE, .kind = STEP_END};
    if (size < INSTRUCTION_SIZE)
        return step;
    uint32_t word;
    memcpy(&word, code, sizeof word);
    step.kind = STEP_PLAIN;
    step.is_nop = word == NOP;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if ((word & patterns[i].mask) != patterns[i].value)
            continue;
        step.kind = patterns[i].kind;
        if (patterns[i].bits)
            step.target = address + INSTRUCTION_SIZE *
                                        signed_field(word, patterns[i].shift, patterns[i].bits);
    }
    return step;
}

enum instruction_effect machine_code_effect(const uint8_t *code, size_t size)
{
    // The first that matches holds.
    static const struct {
        uint32_t mask;
        uint32_t value;
        enum instruction_effect effect;
    } groups[] = {
        {0xffffffff, NOP, EFFECT_MOVES},        {0xfc000000, 0x14000000, EFFECT_MOVES}, // b
        {0x7fe0ffe0, 0x2a0003e0, EFFECT_MOVES}, // mov from a register
        {0x1f800000, 0x12800000, EFFECT_MOVES}, // movz, movn, movk
        {0x0a400000, 0x08400000, EFFECT_MOVES}, // loads
        {0x3ec00000, 0x38800000, EFFECT_MOVES}, // loads that extend the sign
        {0x3b000000, 0x18000000, EFFECT_MOVES}, // loads of literals
        {0x0a000000, 0x08000000, EFFECT_WORKS}, // stores
        {0x0e000000, 0x0e000000, EFFECT_WORKS}, // floating point and NEON
    };
    uint32_t word = 0;
    memcpy(&word, code, MIN_OF(size, sizeof word));
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if ((word & groups[i].mask) == groups[i].value)
            return groups[i].effect;
    return EFFECT_COMPUTES;
}

struct register_use machine_code_register_use(const uint8_t *code, const struct step *step)
{
    (void)code, (void)step;
    return (struct register_use){0};
}

// A stub is `adrp x16, page; ldr x17, [x16, offset]; add; br x17`.
// Operands are not decoded here.
bool machine_code_only_watches(const uint8_t *code, size_t size)
{
    (void)code, (void)size;
    return false;
}

uint64_t machine_code_stub_slot(const uint8_t *code, size_t size, uint64_t address)
{
    uint32_t words[2];
    if (size < sizeof words)
        return 0;
    memcpy(words, code, sizeof words);
    bool is_adrp = (words[0] & 0x9f00001f) == 0x90000010;
    bool is_ldr = (words[1] & 0xffc003ff) == 0xf9400211;
    if (!is_adrp || !is_ldr)
        return 0;
    uint64_t pages = signed_field(words[0], 5, 19) << 2 | field(words[0], 29, 2);
    return (((address >> PAGE_BITS) + pages) << PAGE_BITS) + 8 * field(words[1], 10, 12);
}

bool machine_code_is_short_stub(const uint8_t *code, size_t size)
{
    (void)code;
    (void)size;
    return false;
}

struct return_place machine_code_return_place(const uint8_t *code, size_t size)
{
    (void)code, (void)size;
    return (struct return_place){0};
}

struct epilogue machine_code_epilogue(code_reader *read, void *context, uint64_t address)
{
    (void)read, (void)context, (void)address;
    return (struct epilogue){0};
}
