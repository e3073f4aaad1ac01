// Follows a function's first instructions, to see where they leave its return address.
#include "isa/machine_code.h"

#if defined(FATHOM_HAS_ZYDIS)

#include "base/macros.h"
#include "isa/x86/decoder.h"

enum {
    DWARF_STACK_POINTER = 7
};

struct prologue {
    struct return_place by_stack_pointer;
    struct return_place by_copy; // of the stack pointer, in a register that calls preserve
};

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister which)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == which;
}

static void note_copy(struct prologue *prologue, const ZydisDecodedOperand *to)
{
    static const ZydisRegister preserved[] = {
        [3] = ZYDIS_REGISTER_RBX,  [6] = ZYDIS_REGISTER_RBP,  [12] = ZYDIS_REGISTER_R12,
        [13] = ZYDIS_REGISTER_R13, [14] = ZYDIS_REGISTER_R14, [15] = ZYDIS_REGISTER_R15,
    };
    for (size_t number = 0; number < COUNT_OF(preserved); number++) {
        if (is_register(to, preserved[number]) && prologue->by_stack_pointer.known)
            prologue->by_copy =
                (struct return_place){true, (uint8_t)number, prologue->by_stack_pointer.distance};
    }
}

// False at the end of the prologue.
static bool follow(struct prologue *prologue, const ZydisDecodedInstruction *instruction,
                   const ZydisDecodedOperand *operands)
{
    ZydisInstructionCategory category = instruction->meta.category;
    ZydisMnemonic mnemonic = instruction->mnemonic;
    bool sets_pointer =
        instruction->operand_count_visible == 2 && is_register(&operands[0], ZYDIS_REGISTER_RSP);
    bool by_constant = sets_pointer && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH)
        prologue->by_stack_pointer.distance += sizeof(uint64_t);
    else if (mnemonic == ZYDIS_MNEMONIC_SUB && by_constant)
        prologue->by_stack_pointer.distance += (uint32_t)operands[1].imm.value.u;
    else if (mnemonic == ZYDIS_MNEMONIC_ADD && by_constant && operands[1].imm.value.s < 0)
        prologue->by_stack_pointer.distance -= (uint32_t)operands[1].imm.value.u;
    else if (sets_pointer && (mnemonic == ZYDIS_MNEMONIC_AND || mnemonic == ZYDIS_MNEMONIC_SUB))
        prologue->by_stack_pointer.known = false;
    else if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(&operands[1], ZYDIS_REGISTER_RSP))
        note_copy(prologue, &operands[0]);
    else if (sets_pointer)
        return false;
    return category != ZYDIS_CATEGORY_CALL && category != ZYDIS_CATEGORY_UNCOND_BR &&
           category != ZYDIS_CATEGORY_RET && category != ZYDIS_CATEGORY_POP;
}

struct return_place machine_code_return_place(const uint8_t *code, size_t size)
{
    struct prologue prologue = {.by_stack_pointer = {true, DWARF_STACK_POINTER, 0}};
    struct decoded decoded;
    for (size_t at = 0; at < size; at += decoded.instruction.length) {
        if (!x86_decode(code + at, size - at, &decoded) ||
            !follow(&prologue, &decoded.instruction, decoded.operands))
            break;
    }
    return prologue.by_stack_pointer.known ? prologue.by_stack_pointer : prologue.by_copy;
}

#else

struct return_place machine_code_return_place(const uint8_t *code, size_t size)
{
    (void)code, (void)size;
    return (struct return_place){0};
}

#endif
