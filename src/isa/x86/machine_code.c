#include "isa/machine_code.h"

#if defined(FATHOM_HAS_ZYDIS)

#include <Zydis/Register.h>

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

struct step machine_code_step(const uint8_t *code, size_t size, uint64_t address)
{
    struct step step = {.address = address, .length = 1, .kind = STEP_END};
    ZydisDecodedInstruction instruction;
    if (!x86_decode_without_operands(code, size, &instruction))
        return step;
    step.length = instruction.length;
    step.kind = kind_of(&instruction);
    step.is_nop = instruction.mnemonic == ZYDIS_MNEMONIC_NOP;
    bool transfers = step.kind == STEP_BRANCH || step.kind == STEP_JUMP || step.kind == STEP_CALL;
    if (!transfers || !(instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE))
        return step;
    uint64_t next = address + step.length;
    if (instruction.raw.imm[0].is_relative)
        step.target = next + instruction.raw.imm[0].value.u;
    else
        step.slot = next + (uint64_t)instruction.raw.disp.value;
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

enum instruction_effect machine_code_effect(const uint8_t *code, size_t size)
{
    struct decoded decoded;
    if (!x86_decode(code, size, &decoded) || kind_of(&decoded.instruction) == STEP_CALL)
        return EFFECT_COMPUTES;
    struct instruction_class class = class_of(&decoded);
    if (class.stores || class.flops)
        return EFFECT_WORKS;
    bool moves = decoded.instruction.meta.category == ZYDIS_CATEGORY_DATAXFER ||
                 decoded.instruction.mnemonic == ZYDIS_MNEMONIC_NOP ||
                 kind_of(&decoded.instruction) == STEP_JUMP;
    return moves ? EFFECT_MOVES : EFFECT_COMPUTES;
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
