#include "isa/machine_code.h"

#if defined(FATHOM_HAS_ZYDIS)

#include <Zydis/Register.h>
#include <string.h>

#include "base/macros.h"
#include "base/map.h"
#include "isa/x86/classify.h"
#include "isa/x86/decoder.h"

static enum step_kind kind_of(const ZydisDecodedInstruction *instruction)
{
    if (instruction->mnemonic == ZYDIS_MNEMONIC_PAUSE ||
        instruction->mnemonic == ZYDIS_MNEMONIC_TPAUSE ||
        instruction->mnemonic == ZYDIS_MNEMONIC_UMWAIT)
        return STEP_PAUSE;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_UD2 || instruction->mnemonic == ZYDIS_MNEMONIC_HLT)
        return STEP_END;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return STEP_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return STEP_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return STEP_CALL;
    case ZYDIS_CATEGORY_RET:
        return STEP_END;
    default:
        return STEP_PLAIN;
    }
}

// An instruction's form is its bytes before the displacement and the immediate. Zydis takes 100 ns
// or more for an instruction, and a program has few forms, so the answers are kept by form. The key
// is those bytes, behind a 1 that marks their number.
static struct map known_steps, known_effects;

enum {
    LONGEST_FORM = sizeof(uint64_t) - 1
};

union step_form {
    struct {
        uint8_t length;
        uint8_t kind;
        bool is_nop;
        uint8_t target_size; // of the number at its end that leads to a target,
        bool has_slot;       // or to a slot
    };
    uint64_t word;
};

// 0 if the instruction's form is not in the map.
static uint64_t find_form(const struct map *forms, const uint8_t *code, size_t size)
{
    uint64_t key = 1;
    for (size_t i = 0; i < MIN_OF(size, (size_t)LONGEST_FORM); i++) {
        key = key << 8 | code[i];
        const uint64_t *known = map_find(forms, key);
        if (known)
            return *known;
    }
    return 0;
}

static void keep_form(struct map *forms, const uint8_t *code,
                      const ZydisDecodedInstruction *instruction, uint64_t value)
{
    size_t size = instruction->raw.disp.size     ? instruction->raw.disp.offset
                  : instruction->raw.imm[0].size ? instruction->raw.imm[0].offset
                                                 : instruction->length;
    // 3DNow! has its opcode last.
    if (size > LONGEST_FORM || instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
        return;
    uint64_t key = 1;
    for (size_t i = 0; i < size; i++)
        key = key << 8 | code[i];
    *map_insert(forms, key, NULL) = value;
}

static union step_form learn_form(const uint8_t *code, size_t size)
{
    union step_form form = {.word = 0};
    ZydisDecodedInstruction instruction;
    if (!x86_decode_without_operands(code, size, &instruction))
        return form;
    form.length = instruction.length;
    form.kind = kind_of(&instruction);
    form.is_nop = instruction.mnemonic == ZYDIS_MNEMONIC_NOP;
    bool transfers = form.kind == STEP_BRANCH || form.kind == STEP_JUMP || form.kind == STEP_CALL;
    if (transfers && (instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE)) {
        form.has_slot = !instruction.raw.imm[0].is_relative;
        form.target_size =
            (form.has_slot ? instruction.raw.disp.size : instruction.raw.imm[0].size) / 8;
    }
    keep_form(&known_steps, code, &instruction, form.word);
    return form;
}

struct step machine_code_step(const uint8_t *code, size_t size, uint64_t address)
{
    union step_form form = {.word = find_form(&known_steps, code, size)};
    if (!form.length)
        form = learn_form(code, size);
    if (!form.length || form.length > size)
        return (struct step){.address = address, .length = 1, .kind = STEP_END};
    struct step step = {
        .address = address, .length = form.length, .is_nop = form.is_nop, .kind = form.kind};
    if (form.target_size) {
        uint64_t distance = 0, sign = UINT64_C(1) << (8 * form.target_size - 1);
        memcpy(&distance, code + form.length - form.target_size, form.target_size);
        *(form.has_slot ? &step.slot : &step.target) =
            address + form.length + (distance ^ sign) - sign;
    }
    return step;
}

static uint32_t bit_of(ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return is_general ? 1U << (whole - ZYDIS_REGISTER_RAX) : 0;
}

static struct register_use register_use_of(const struct decoded *decoded, uint64_t next_address)
{
    struct register_use use = {0};
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            uint32_t bit = bit_of(operand->reg.value);
            use.read |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? bit : 0;
            use.written |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? bit : 0;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            use.read |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
            if (operand->mem.base == ZYDIS_REGISTER_RIP)
                use.fixed_address = next_address + (uint64_t)operand->mem.disp.value;
            else if (operand->mem.base == ZYDIS_REGISTER_NONE)
                use.fixed_address = (uint64_t)operand->mem.disp.value;
        }
    }
    return use;
}

struct register_use machine_code_register_use(const uint8_t *code, const struct step *step)
{
    struct decoded decoded;
    return x86_decode(code, step->length, &decoded)
               ? register_use_of(&decoded, step->address + step->length)
               : (struct register_use){0};
}

static struct instruction_class class_of(const struct decoded *decoded)
{
    return instruction_classify(&decoded->instruction, decoded->operands).class;
}

static enum instruction_effect effect_of(const struct decoded *decoded,
                                         const struct instruction_class *class)
{
    enum step_kind kind = kind_of(&decoded->instruction);
    if (kind != STEP_CALL && (class->stores || class->flops))
        return EFFECT_WORKS;
    bool moves = decoded->instruction.meta.category == ZYDIS_CATEGORY_DATAXFER ||
                 decoded->instruction.mnemonic == ZYDIS_MNEMONIC_NOP || kind == STEP_JUMP;
    return moves ? EFFECT_MOVES : EFFECT_COMPUTES;
}

enum instruction_effect machine_code_effect(const uint8_t *code, size_t size)
{
    uint64_t known = find_form(&known_effects, code, size);
    if (known)
        return (enum instruction_effect)(known - 1);
    struct decoded decoded;
    if (!x86_decode(code, size, &decoded))
        return EFFECT_COMPUTES;
    struct instruction_class class = class_of(&decoded);
    enum instruction_effect effect = effect_of(&decoded, &class);
    // The FLOPs of a vector instruction may depend on its immediate.
    if (class.width == WIDTH_SCALAR || !decoded.instruction.raw.imm[0].size)
        keep_form(&known_effects, code, &decoded.instruction, effect + 1);
    return effect;
}

bool machine_code_only_watches(const uint8_t *code, size_t size)
{
    struct decoded decoded;
    uint32_t inputs = 0, written = 0; // inputs are read before they are written
    for (size_t at = 0; at < size; at += decoded.instruction.length) {
        if (!x86_decode(code + at, size - at, &decoded))
            return false;
        bool is_last = at + decoded.instruction.length == size;
        if ((kind_of(&decoded.instruction) != STEP_PLAIN && !is_last) || class_of(&decoded).stores)
            return false;
        struct register_use use = register_use_of(&decoded, 0);
        inputs |= use.read & ~written;
        written |= use.written;
    }
    return size && !(inputs & written);
}

#else

enum instruction_effect machine_code_effect(const uint8_t *code, size_t size)
{
    (void)code, (void)size;
    return EFFECT_COMPUTES;
}

struct register_use machine_code_register_use(const uint8_t *code, const struct step *step)
{
    (void)code, (void)step;
    return (struct register_use){0};
}

bool machine_code_only_watches(const uint8_t *code, size_t size)
{
    (void)code, (void)size;
    return false;
}

struct step machine_code_step(const uint8_t *code, size_t size, uint64_t address)
{
    (void)code, (void)size;
    return (struct step){.address = address, .length = 1, .kind = STEP_END};
}

#endif

uint64_t machine_code_stub_slot(const uint8_t *code, size_t size, uint64_t address)
{
    for (size_t at = 0; at < size;) {
        struct step step = machine_code_step(code + at, size - at, address + at);
        if (step.kind != STEP_PLAIN)
            return step.slot;
        at += step.length;
    }
    return 0;
}

bool machine_code_is_short_stub(const uint8_t *code, size_t size)
{
    return machine_code_step(code, size, 0).slot != 0;
}
