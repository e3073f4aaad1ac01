#include "symbols/unwind/prologue.h"

#if defined(FATHOM_HAS_ZYDIS)

#include <Zydis/Zydis.h>

#include "base/macros.h"
#include "ledger/sample_ring.h"

enum {
    LONGEST_PROLOGUE = 256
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

struct return_place prologue_read(const struct module *module, uint64_t start, uint64_t offset)
{
    uint8_t code[LONGEST_PROLOGUE];
    size_t size = module_read(module, start, code, MIN_OF(sizeof code, offset - start));
    struct prologue prologue = {.by_stack_pointer = {true, SAMPLE_STACK_POINTER, 0}};
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (size_t at = 0; at < size; at += instruction.length) {
        if (!ZYAN_SUCCESS(
                ZydisDecoderDecodeFull(&decoder, code + at, size - at, &instruction, operands)) ||
            !follow(&prologue, &instruction, operands))
            break;
    }
    return prologue.by_stack_pointer.known ? prologue.by_stack_pointer : prologue.by_copy;
}

#else

struct return_place prologue_read(const struct module *module, uint64_t start, uint64_t offset)
{
    (void)module, (void)start, (void)offset;
    return (struct return_place){0};
}

#endif
