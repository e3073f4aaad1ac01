// Walks the whole encoding space, so that no floating-point instruction is silently zero. What each
// should be is worked out from its name and from its operands, neither of which the classifier's
// table uses.
#include <regex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <Zydis/Zydis.h>
#include <cmocka.h>

#include "base/macros.h"
#include "isa/x86/classify.h"

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

struct walk {
    ZydisDecoder decoder;
    void (*visit)(const struct decoded *);
};

enum {
    MNEMONICS = ZYDIS_MNEMONIC_MAX_VALUE + 1,
    SIB_WITH_INDEX_6 = 0x30,
    ALL_SELECTED = 0xff, // as an immediate
};

static bool reached[MNEMONICS];

static void try_encoding(const struct walk *walk, const uint8_t *head, size_t size, uint8_t opcode,
                         uint8_t modrm)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH + 1];
    memset(bytes, ALL_SELECTED, sizeof bytes);
    memcpy(bytes, head, size);
    bytes[size++] = opcode;
    bytes[size++] = modrm;
    if (modrm < 0xc0)
        bytes[size] = SIB_WITH_INDEX_6;
    struct decoded decoded;
    if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&walk->decoder, bytes, sizeof bytes,
                                            &decoded.instruction, decoded.operands)))
        walk->visit(&decoded);
}

// Every opcode after `head`, with each extension in ModRM, on memory and on registers.
static void try_opcodes(const struct walk *walk, const uint8_t *head, size_t size,
                        bool all_registers)
{
    for (unsigned opcode = 0; opcode < 256; opcode++) {
        for (unsigned reg = 0; reg < 8; reg++) {
            try_encoding(walk, head, size, opcode, reg << 3 | 4);
            for (unsigned rm = 0; rm < 8; rm += all_registers ? 1 : 5)
                try_encoding(walk, head, size, opcode, 0xc0 | reg << 3 | rm);
        }
    }
}

static void walk_legacy(const struct walk *walk)
{
    static const char *const prefixes[] = {"", "\x66", "\xf3", "\xf2", "\x67"};
    static const char *const escapes[] = {"", "\x0f", "\x0f\x38", "\x0f\x3a"};
    for (size_t prefix = 0; prefix < COUNT_OF(prefixes); prefix++) {
        for (size_t escape = 0; escape < COUNT_OF(escapes); escape++) {
            for (int wide = 0; wide < 2; wide++) {
                char head[8];
                char *end = stpcpy(stpcpy(head, prefixes[prefix]), wide ? "\x48" : "");
                end = stpcpy(end, escapes[escape]);
                try_opcodes(walk, (uint8_t *)head, end - head, true);
            }
        }
    }
    // 3DNow! puts its opcode after ModRM.
    for (unsigned opcode = 0; opcode < 256; opcode++)
        try_encoding(walk, (const uint8_t[]){0x0f, 0x0f, 0xc1}, 3, opcode, 0);
}

// Bits 0 and 1 of `variant` are the implied prefix, 2 the length, 3 is W and 4 picks vvvv.
static void walk_vex_and_xop(const struct walk *walk)
{
    static const uint8_t maps[] = {0, 1, 2, 3, 8, 9, 10};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        for (unsigned variant = 0; variant < 32; variant++) {
            uint8_t last = (variant & 7) | (variant & 8) << 4 | (variant & 16 ? 8 : 15) << 3;
            try_opcodes(walk, (const uint8_t[]){maps[i] < 8 ? 0xc4 : 0x8f, 0xe0 | maps[i], last}, 3,
                        false);
        }
    }
}

// Bits 0 and 1 of `variant` are the implied prefix, 2 is W, 3 the mask, 4 the broadcast or
// rounding, 5 and 6 the length, 7 zeroing. `fixed` is set in EVEX, and clear in Knights Corner's
// MVEX.
static void walk_evex(const struct walk *walk, uint8_t fixed, unsigned variants)
{
    static const uint8_t maps[] = {1, 2, 3, 5, 6};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        for (unsigned variant = 0; variant < variants; variant++) {
            uint8_t second = (variant & 3) | fixed << 2 | 15 << 3 | (variant & 4) << 5;
            uint8_t third = (variant >> 3 & 1) | 8 | (variant & 0xf0);
            try_opcodes(walk, (const uint8_t[]){0x62, 0xf0 | maps[i], second, third}, 4, false);
        }
    }
}

static void walk_x86_64(void (*visit)(const struct decoded *))
{
    struct walk walk = {.visit = visit};
    ZydisDecoderInit(&walk.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    walk_legacy(&walk);
    walk_vex_and_xop(&walk);
    walk_evex(&walk, 1, 96);
}

static void walk_knights_corner(void (*visit)(const struct decoded *))
{
    struct walk walk = {.visit = visit};
    ZydisDecoderInit(&walk.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&walk.decoder, ZYDIS_DECODER_MODE_KNC, true);
    walk_vex_and_xop(&walk);
    walk_evex(&walk, 0, 256);
}

static bool matches(const char *name, const char *pattern)
{
    regex_t regex;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    bool found = regexec(&regex, name, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

#define ENDING "[ps][sdh]$"

// The first that matches holds.
static const struct naming {
    const char *pattern;
    enum class_operation operation;
    unsigned flops_per_element; // 0 where it is not a whole number
} namings[] = {
    {"^(v?(add|sub|addsub|hadd|hsub)" ENDING "|fi?(add|subr?)p?$|pf(add|subr?|p?n?acc))",
     OPERATION_ADD, 1},
    {"^(v?mul" ENDING "|fi?mulp?$|pfmul)", OPERATION_MULTIPLY, 1},
    {"^(vfn?m(add|sub)+[123]*" ENDING "|vdpbf16ps)", OPERATION_MULTIPLY_ADD, 2},
    {"^vfc?mulc", OPERATION_MULTIPLY_ADD, 3},
    {"^vfc?maddc", OPERATION_MULTIPLY_ADD, 4},
    {"^v4fn?madd", OPERATION_MULTIPLY_ADD, 8},
    {"^(v?dpp[sd]|tdpbf16ps)$", OPERATION_MULTIPLY_ADD, 0},
    {"^(v?div" ENDING "|fi?div)", OPERATION_DIVIDE, 1},
    {"^[vf]?sqrt", OPERATION_SQRT, 1},
    {"^(v?(min|max|range)" ENDING "|pf(min|max))", OPERATION_MINMAX, 0},
    {"^(v?(cmp|u?comi|fpclass)" ENDING "|f[ui]?com|ftst|fxam|pfcmp)", OPERATION_COMPARE, 0},
    {"^(v?cvt|fild|fist|fbld|fbstp|pf2i|pi2f)", OPERATION_CONVERT, 0},
    {"^(v?(rcp|rsqrt|exp2)|pf(rcp|cpit|r?sq))", OPERATION_APPROXIMATE, 0},
    {"^f(sin|cos|pa?tan|2xm1|yl2x)", OPERATION_TRANSCENDENTAL, 0},
    {"^(v?(round|rndscale|reduce|getexp|getmant|scalef|fixupimm|frcz)|f(prem|rndint|scale|xtract))",
     OPERATION_OTHER_FP, 0},
    {"^pause$", OPERATION_PAUSE, 0},
    // Moves, shuffles and logic; integer work; x87's stack, constants, signs and control.
    {"^v?(mov|maskmov|lddqu|andn?p|x?orp|test|blend|shuf|unpck|insert|extract|broadcast|perm|align|"
     "compress|expand|gather|scatter)",
     OPERATION_NONE, 0},
    {"^(v?p[^f]|tdpb[su][su]d|tile|incssp|rdssp|wru?ss|kadd|cmps[bwq]|(mov|lod|sto|sca|in|out)sd|"
     "lss|seamops|clflush)",
     OPERATION_NONE, 0},
    {"^f(ld|st|xch|cmov|abs|chs|free|n[a-z]+|(in|de)cstp|x?rstor|xsave|wait|emms|.*_nop)",
     OPERATION_NONE, 0},
};

static const struct naming *naming_of(ZydisMnemonic mnemonic)
{
    static const struct naming *found[MNEMONICS];
    static bool known[MNEMONICS];
    for (size_t i = 0; !known[mnemonic] && !found[mnemonic] && i < COUNT_OF(namings); i++) {
        if (matches(ZydisMnemonicGetString(mnemonic), namings[i].pattern))
            found[mnemonic] = &namings[i];
    }
    known[mnemonic] = true;
    return found[mnemonic];
}

static bool ends_as_floating(const char *name)
{
    const char *ending = name + strlen(name) - 2;
    return strchr("ps", ending[0]) && strchr("sdh", ending[1]);
}

static bool looks_floating(const struct decoded *decoded)
{
    for (unsigned i = 0; i < decoded->instruction.operand_count_visible; i++) {
        ZydisElementType type = decoded->operands[i].element_type;
        if (type >= ZYDIS_ELEMENT_TYPE_FLOAT16 && type <= ZYDIS_ELEMENT_TYPE_FLOAT80)
            return true;
    }
    const char *name = ZydisMnemonicGetString(decoded->instruction.mnemonic);
    return name[0] == 'f' || strncmp(name, "pf", 2) == 0 || ends_as_floating(name);
}

// The elements of a packed instruction: those of the operand that has the fewest.
static unsigned fewest_elements(const struct decoded *decoded)
{
    unsigned fewest = 64;
    for (unsigned i = 0; i < decoded->instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            fewest = MIN_OF(fewest, operand->element_count);
    }
    return fewest;
}

#define REQUIRE(condition)                                                                \
    do {                                                                                  \
        if (!(condition))                                                                 \
            fail_msg("%s, %d bits: not %s", name, decoded->instruction.avx.vector_length, \
                     #condition);                                                         \
    } while (0)

static void check_precision(const struct decoded *decoded, const char *name, const uint64_t *of)
{
    char last = name[strlen(name) - 1];
    enum exact_quantity precision = name[0] == 'f'                  ? EXACT_FLOPS_X87
                                    : strstr(name, "bf16")          ? EXACT_FLOPS_BF16
                                    : name[0] == 'p' || last == 's' ? EXACT_FLOPS_SP
                                    : last == 'd'                   ? EXACT_FLOPS_DP
                                                                    : EXACT_FLOPS_HP;
    REQUIRE(of[precision] == of[EXACT_FLOPS]);
    REQUIRE(of[EXACT_FLOPS_SCALAR] + of[EXACT_FLOPS_128] + of[EXACT_FLOPS_256] +
                of[EXACT_FLOPS_512] + of[EXACT_FLOPS_TILE] ==
            of[EXACT_FLOPS]);
}

static void check_elements(const struct decoded *decoded, const char *name, unsigned elements)
{
    // Zydis sees neither the pairs of complex, BF16 and 3DNow! numbers, nor all that is broadcast.
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (instruction->avx.broadcast.mode || name[0] == 'p' || strstr(name, "bf16") ||
        strstr(name, "ulc") || strstr(name, "ddc") || strstr(name, "v4f"))
        return;
    bool scalar = name[0] == 'f' || strstr(name, "2s") || strstr(name, "2usi") ||
                  (ends_as_floating(name) && name[strlen(name) - 2] == 's');
    if (strstr(name, "exp2"))
        scalar = false;
    REQUIRE(elements == (scalar ? 1 : fewest_elements(decoded)));
}

static void check_work(const struct decoded *decoded, const struct classification *found,
                       const uint64_t *of)
{
    const char *name = ZydisMnemonicGetString(decoded->instruction.mnemonic);
    const struct naming *naming = naming_of(decoded->instruction.mnemonic);
    if (decoded->instruction.meta.category == ZYDIS_CATEGORY_STRINGOP ||
        (!naming && !looks_floating(decoded))) {
        REQUIRE(found->class.operation == OPERATION_NONE);
        return;
    }
    if (!naming) {
        fail_msg("%s looks like floating point, and has no deliberate class", name);
        return;
    }
    REQUIRE(found->class.operation == naming->operation);
    if (naming->operation == OPERATION_NONE || naming->operation == OPERATION_PAUSE)
        return;

    unsigned elements = found->class.lanes * (found->units.lanes ? found->units.lanes : 1);
    REQUIRE((of[EXACT_FLOPS] != 0) == (naming->operation <= OPERATION_SQRT));
    if (naming->flops_per_element)
        REQUIRE(of[EXACT_FLOPS] == (uint64_t)naming->flops_per_element * elements);
    if (decoded->instruction.avx.mask.mode > ZYDIS_MASK_MODE_DISABLED &&
        decoded->instruction.avx.mask.reg != ZYDIS_REGISTER_K0)
        REQUIRE(found->units.source == UNITS_OPMASK);
    check_precision(decoded, name, of);
    check_elements(decoded, name, elements);
}

// With all lanes active, a masked access moves what it would without a mask.
static void check_masked_bytes(const struct decoded *decoded, const struct classification *found,
                               const uint64_t *of)
{
    const char *name = ZydisMnemonicGetString(decoded->instruction.mnemonic);
    REQUIRE((found->units.source != UNITS_NONE) == (found->class.scaling != 0));
    for (unsigned i = 0; found->units.lanes && i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type == ZYDIS_MEMOP_TYPE_MEM)
            REQUIRE(of[EXACT_LOAD_BYTES] + of[EXACT_STORE_BYTES] == operand->size / 8);
    }
}

static void check(const struct decoded *decoded)
{
    struct classification found = instruction_classify(&decoded->instruction, decoded->operands);
    struct exact_counts counts = {0};
    instruction_class_add(&found.class, 1, found.units.lanes, &counts);
    check_work(decoded, &found, counts.of);
    check_masked_bytes(decoded, &found, counts.of);
    reached[decoded->instruction.mnemonic] = true;
}

static void note_reached(const struct decoded *decoded)
{
    reached[decoded->instruction.mnemonic] = true;
}

static void every_mnemonic_is_reached_and_has_its_class(void **state)
{
    (void)state;
    walk_x86_64(check);
    walk_knights_corner(note_reached);
    for (int mnemonic = ZYDIS_MNEMONIC_INVALID + 1; mnemonic < MNEMONICS; mnemonic++) {
        // Instructions of 16- and 32-bit modes, and one that needs a decoder option.
        const char *name = ZydisMnemonicGetString(mnemonic);
        if (!reached[mnemonic] &&
            !matches(name,
                     "^(aa[adms]|da[as]|arpl|bound|into|jcxz|l[de]s|(push|pop)(ad?|fd)|salc)$"))
            fail_msg("%s was not reached", name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mnemonic_is_reached_and_has_its_class),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
