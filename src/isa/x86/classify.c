#include "isa/x86/classify.h"

#include "isa/x86/classify_parts.h"

static unsigned classify_branch(const ZydisDecodedInstruction *instruction,
                                const ZydisDecodedOperand *operands)
{
    // Zydis files the instructions of transactions under branches too.
    if (instruction->meta.isa_ext == ZYDIS_ISA_EXT_RTM)
        return 0;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return BRANCH_ANY | BRANCH_CONDITIONAL;
    case ZYDIS_CATEGORY_RET:
        return BRANCH_ANY;
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_CALL:
        return BRANCH_ANY | (instruction->meta.category == ZYDIS_CATEGORY_CALL ? BRANCH_CALL : 0) |
               (operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? 0 : BRANCH_INDIRECT);
    default:
        return 0;
    }
}

struct classification instruction_classify(const ZydisDecodedInstruction *instruction,
                                           const ZydisDecodedOperand *operands)
{
    struct classification result = {.class.branch = classify_branch(instruction, operands)};
    classify_work(instruction, operands, &result);
    classify_memory(instruction, operands, &result);
    return result;
}
