#include "isa/machine_code.h"

#if defined(FATHOM_HAS_ZYDIS)

#include <Zydis/Register.h>

#include "isa/x86/decoder.h"

static enum step_kind kind_of(const ZydisDecodedInstruction *instruction)
{
    if (instruction->mnemonic == ZYDIS_MNEMONIC_PAUSE ||
        instruction->mnemonic == ZYDIS_MNEMONIC_TPAUSE ||
        instruction->mnemonic == ZYDIS_MNEMONIC_UMWAIT)
        return STEP_PAUSE;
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

// Sets of general registers.
struct dependence {
    uint32_t inputs; // read before they are written
    uint32_t written;
};

static uint32_t bit_of(ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return is_general ? 1U << (whole - ZYDIS_REGISTER_RAX) : 0;
}

// False if the instruction stores.
static bool follow(struct dependence *dependence, const ZydisDecodedOperand *operands, size_t count)
{
    uint32_t read = 0, written = 0;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + count; operand++) {
        bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            if (writes)
                return false;
            read |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            read |=
                operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? bit_of(operand->reg.value) : 0;
            written |= writes ? bit_of(operand->reg.value) : 0;
        }
    }
    dependence->inputs |= read & ~dependence->written;
    dependence->written |= written;
    return true;
}

bool machine_code_only_watches(const uint8_t *code, size_t size)
{
    struct decoded decoded;
    struct dependence dependence = {0};
    for (size_t at = 0; at < size; at += decoded.instruction.length) {
        if (!x86_decode(code + at, size - at, &decoded))
            return false;
        bool is_last = at + decoded.instruction.length == size;
        if ((kind_of(&decoded.instruction) != STEP_PLAIN && !is_last) ||
            !follow(&dependence, decoded.operands, decoded.instruction.operand_count))
            return false;
    }
    return size && !(dependence.inputs & dependence.written);
}

#else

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
