#include "isa/x86/accesses.h"

enum {
    STACK_POINTER = 4,
    GENERAL_REGISTERS = 16,
    VECTOR_REGISTERS = 32,
    TILE_ROW_BYTES = 64,
};

static int general_number(ZydisRegister reg)
{
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_BH)
        return (int)(reg - ZYDIS_REGISTER_AL) % 4;
    if (reg >= ZYDIS_REGISTER_SPL && reg <= ZYDIS_REGISTER_R15B)
        return (int)(reg - ZYDIS_REGISTER_SPL) + STACK_POINTER;
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15)
        return (int)(reg - ZYDIS_REGISTER_AX) % GENERAL_REGISTERS;
    return X86_NO_REGISTER;
}

static uint16_t general_bit(ZydisRegister reg)
{
    return general_number(reg) == X86_NO_REGISTER ? 0 : (uint16_t)(1U << general_number(reg));
}

uint16_t x86_general_registers(const struct decoded *decoded)
{
    uint16_t used = 0;
    for (unsigned i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            used |= general_bit(operand->reg.value);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            used |= general_bit(operand->mem.base) | general_bit(operand->mem.index);
    }
    return used;
}

static bool is_streaming_store(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOVNTI:
    case ZYDIS_MNEMONIC_MOVNTQ:
    case ZYDIS_MNEMONIC_MOVNTDQ:
    case ZYDIS_MNEMONIC_MOVNTPS:
    case ZYDIS_MNEMONIC_MOVNTPD:
    case ZYDIS_MNEMONIC_MOVNTSS:
    case ZYDIS_MNEMONIC_MOVNTSD:
    case ZYDIS_MNEMONIC_VMOVNTDQ:
    case ZYDIS_MNEMONIC_VMOVNTPS:
    case ZYDIS_MNEMONIC_VMOVNTPD:
    case ZYDIS_MNEMONIC_MASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
    case ZYDIS_MNEMONIC_MOVDIRI:
    case ZYDIS_MNEMONIC_MOVDIR64B:
        return true;
    default:
        return false;
    }
}

static struct x86_access describe(const ZydisDecodedInstruction *instruction,
                                  const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    struct x86_access access = {
        .base = (int8_t)general_number(memory->base),
        // Only `xlat` has a smaller index, and its table is small.
        .index = (int8_t)(memory->index >= ZYDIS_REGISTER_EAX ? general_number(memory->index)
                                                              : X86_NO_REGISTER),
        .scale = memory->scale ?: 1,
        .is_relative = memory->base == ZYDIS_REGISTER_RIP,
        .is_narrow = memory->base != ZYDIS_REGISTER_RSP && instruction->address_width == 32,
        .is_thread_local = memory->segment == ZYDIS_REGISTER_FS,
        .reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
        .writes = writes,
        .streams = writes && is_streaming_store(instruction->mnemonic),
        .bytes = operand->size / 8,
        .displacement = memory->disp.value,
    };
    if (memory->type == ZYDIS_MEMOP_TYPE_VSIB) {
        access.index = (int8_t)((memory->index - ZYDIS_REGISTER_XMM0) % VECTOR_REGISTERS);
        access.index_bytes = instruction->opcode & 1 ? sizeof(uint64_t) : sizeof(uint32_t);
    } else if (instruction->meta.category == ZYDIS_CATEGORY_AMX_TILE || !access.bytes) {
        // A tile's index is the distance between its rows. Its first row stands for it.
        access.index = X86_NO_REGISTER;
        access.bytes = TILE_ROW_BYTES;
    } else if (writes && access.base == STACK_POINTER &&
               operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
        access.displacement = -(int64_t)access.bytes;
    }
    return access;
}

size_t x86_accesses(const struct decoded *decoded, const struct instruction_class *class,
                    struct x86_access accesses[X86_MOST_ACCESSES])
{
    size_t count = 0;
    for (unsigned i = 0; i < decoded->instruction.operand_count && (class->loads || class->stores);
         i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->actions &&
            count < X86_MOST_ACCESSES)
            accesses[count++] = describe(&decoded->instruction, operand);
    }
    // An instruction reads before it writes.
    if (count == 2 && accesses[0].writes) {
        struct x86_access written = accesses[0];
        accesses[0] = accesses[1];
        accesses[1] = written;
    }
    return count;
}
