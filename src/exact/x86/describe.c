#include "exact/x86/describe.h"

#include "isa/x86/accesses.h"

// Only instructions that leave no flag undefined in practice: others may keep the counter's.
static bool overwrites_flags(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_ADC:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SBB:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_POPCNT:
    case ZYDIS_MNEMONIC_COMISS:
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_UCOMISD:
    case ZYDIS_MNEMONIC_VCOMISS:
    case ZYDIS_MNEMONIC_VCOMISD:
    case ZYDIS_MNEMONIC_VUCOMISS:
    case ZYDIS_MNEMONIC_VUCOMISD:
    case ZYDIS_MNEMONIC_PTEST:
    case ZYDIS_MNEMONIC_VPTEST:
        return true;
    default:
        return false;
    }
}

static enum decoding choose_transfer(const struct decoded *decoded, enum instruction_kind *kind)
{
    const ZydisDecodedInstruction *in = &decoded->instruction;
    bool direct = in->raw.imm[0].is_relative;
    // AMD and Intel disagree on what a branch does with a 16-bit operand size.
    bool narrow = (in->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) && !in->raw.rex.W;
    if (in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || narrow)
        return DECODING_UNKNOWN;
    switch (in->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        *kind = direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
        return DECODED;
    case ZYDIS_MNEMONIC_CALL:
        *kind = direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
        return DECODED;
    case ZYDIS_MNEMONIC_RET:
        *kind = INSTRUCTION_RETURN;
        return DECODED;
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_JRCXZ:
    case ZYDIS_MNEMONIC_JECXZ:
        *kind = INSTRUCTION_LOOP;
        return DECODED;
    default:
        *kind = INSTRUCTION_CONDITIONAL;
        return DECODED;
    }
}

static enum decoding choose_kind(const struct decoded *decoded, enum instruction_kind *kind)
{
    enum {
        LEGACY_SYSCALL_VECTOR = 0x80
    };
    const ZydisDecodedInstruction *in = &decoded->instruction;
    *kind = INSTRUCTION_PLAIN;
    switch (in->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
        *kind = INSTRUCTION_SYSCALL;
        return DECODED;
    case ZYDIS_MNEMONIC_INT3:
        *kind = INSTRUCTION_BREAKPOINT;
        return DECODED;
    case ZYDIS_MNEMONIC_INT:
        *kind = INSTRUCTION_TRAP;
        return (uint8_t)in->raw.imm[0].value.u == LEGACY_SYSCALL_VECTOR ? DECODING_UNKNOWN
                                                                        : DECODED;
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFQ:
        *kind = INSTRUCTION_TRAP;
        return DECODED;
    case ZYDIS_MNEMONIC_RDGSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
        return DECODING_USES_CONTEXT_REGISTER;
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET:
    case ZYDIS_MNEMONIC_ENCLU:
        return DECODING_UNKNOWN;
    default:
        return in->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ? DECODED
                                                              : choose_transfer(decoded, kind);
    }
}

enum decoding describe_instruction(const struct decoded *decoded, struct instruction *out)
{
    const ZydisDecodedInstruction *in = &decoded->instruction;
    enum instruction_kind kind = INSTRUCTION_PLAIN;
    enum decoding decoding = choose_kind(decoded, &kind);
    *out = (struct instruction){
        .length = in->length,
        .kind = kind,
        .modrm_offset = in->raw.modrm.offset,
        .immediate_size = kind == INSTRUCTION_PLAIN ? 0 : in->raw.imm[0].size / 8U,
        .overwrites_flags = overwrites_flags(in->mnemonic),
        .needs_carry = in->cpu_flags &&
                       ((in->cpu_flags->tested & ZYDIS_CPUFLAG_CF) ||
                        !((in->cpu_flags->modified | in->cpu_flags->set_0) & ZYDIS_CPUFLAG_CF)),
    };
    for (unsigned i = 0; i < in->operand_count && in->mnemonic != ZYDIS_MNEMONIC_NOP; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            if (operand->reg.value == ZYDIS_REGISTER_GS && writes)
                return DECODING_USES_CONTEXT_REGISTER;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            if (operand->mem.segment == ZYDIS_REGISTER_GS)
                return DECODING_USES_CONTEXT_REGISTER;
            if (operand->mem.base == ZYDIS_REGISTER_EIP)
                return DECODING_UNKNOWN;
            out->rip_relative |= operand->mem.base == ZYDIS_REGISTER_RIP;
            out->accesses_memory = true;
            out->stores |= writes;
        }
    }
    return decoding;
}

static bool has_extended_base(const ZydisDecodedInstruction *in)
{
    switch (in->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return !in->raw.vex.B;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
#ifdef ZYDIS_ATTRIB_HAS_REX2 // Zydis 5
        return !in->raw.evex.B3;
#else
        return !in->raw.evex.B;
#endif
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return !in->raw.xop.B;
    default:
        return (in->attributes & ZYDIS_ATTRIB_HAS_REX) && in->raw.rex.B;
    }
}

// These change registers that they do not name, or a mask that they only seem to read.
// `vp2intersect` writes a pair of opmasks, and Zydis lists only the one that is encoded.
static bool may_write_any_mask(const struct decoded *decoded)
{
    ZydisInstructionCategory category = decoded->instruction.meta.category;
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    return category == ZYDIS_CATEGORY_XSAVE || category == ZYDIS_CATEGORY_GATHER ||
           category == ZYDIS_CATEGORY_AVX2GATHER || category == ZYDIS_CATEGORY_SCATTER ||
           category == ZYDIS_CATEGORY_AVX512_VP2INTERSECT || mnemonic == ZYDIS_MNEMONIC_VZEROALL ||
           mnemonic == ZYDIS_MNEMONIC_VZEROUPPER || mnemonic == ZYDIS_MNEMONIC_FXRSTOR ||
           mnemonic == ZYDIS_MNEMONIC_FXRSTOR64;
}

// A bit for each of the `count` registers from `first` on that the instruction may change.
static uint32_t written_among(const struct decoded *decoded, ZydisRegister first, unsigned count)
{
    uint32_t written = may_write_any_mask(decoded) ? UINT32_MAX : 0;
    for (unsigned i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            (unsigned)(operand->reg.value - first) < count)
            written |= 1U << (operand->reg.value - first);
    }
    return written;
}

struct instruction_details describe_details(const struct decoded *decoded)
{
    return (struct instruction_details){
        .units = instruction_classify(&decoded->instruction, decoded->operands).units,
        .used_registers = x86_general_registers(decoded),
        .written_vectors = written_among(decoded, ZYDIS_REGISTER_XMM0, 32) |
                           written_among(decoded, ZYDIS_REGISTER_YMM0, 32) |
                           written_among(decoded, ZYDIS_REGISTER_ZMM0, 32),
        .written_opmasks = (uint8_t)written_among(decoded, ZYDIS_REGISTER_K0, 8),
        .extended_base = has_extended_base(&decoded->instruction),
        .legacy_encoding = decoded->instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY,
    };
}

static bool is_stack_pointer(const ZydisDecodedOperand *operand)
{
    ZydisRegister reg = operand->reg.value;
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           (reg == ZYDIS_REGISTER_RSP || reg == ZYDIS_REGISTER_ESP || reg == ZYDIS_REGISTER_SP ||
            reg == ZYDIS_REGISTER_SPL);
}

// The forms that compilers use to make and remove a frame.
static bool changes_stack_by_constant(const struct decoded *decoded, int64_t *change)
{
    const ZydisDecodedOperand *first = &decoded->operands[0], *second = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    if (decoded->instruction.operand_width != 64)
        return false;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP) {
        *change = mnemonic == ZYDIS_MNEMONIC_PUSH ? -8 : 8;
        return first->type == ZYDIS_OPERAND_TYPE_REGISTER && !is_stack_pointer(first);
    }
    *change = mnemonic == ZYDIS_MNEMONIC_SUB ? -second->imm.value.s : second->imm.value.s;
    return (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
           second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

// Others may order memory, or write to it, without having an operand that shows it.
static bool is_ordinary(const ZydisDecodedInstruction *in)
{
    switch (in->meta.category) {
    case ZYDIS_CATEGORY_AVX:
    case ZYDIS_CATEGORY_AVX2:
    case ZYDIS_CATEGORY_AVX512:
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BMI1:
    case ZYDIS_CATEGORY_BMI2:
    case ZYDIS_CATEGORY_BROADCAST:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_LOGICAL_FP:
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_POP:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_SSE:
    case ZYDIS_CATEGORY_VFMA:
    case ZYDIS_CATEGORY_WIDENOP:
        return true;
    default:
        return in->mnemonic == ZYDIS_MNEMONIC_LEA || in->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
    }
}

struct stack_use describe_stack_use(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *in = &decoded->instruction;
    struct stack_use use = {.is_unknown = !is_ordinary(in), .stores_only_there = true};
    use.keeps_order = !use.is_unknown;
    for (unsigned i = 0; i < in->operand_count && in->mnemonic != ZYDIS_MNEMONIC_NOP; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        const ZydisDecodedOperandMem *memory = &operand->mem;
        bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (is_stack_pointer(operand) && writes && !changes_stack_by_constant(decoded, &use.change))
            return (struct stack_use){.is_unknown = true};
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || !operand->actions)
            continue;
        // The operand of `push` and `pop` is hidden, and is the word next to the pointer.
        bool is_hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
        bool is_on_stack = memory->base == ZYDIS_REGISTER_RSP && !memory->index &&
                           memory->segment != ZYDIS_REGISTER_FS;
        use.keeps_order &= is_on_stack && is_hidden;
        use.stores_only_there &= is_on_stack || !writes;
        if (writes)
            use.store_end = is_hidden ? 0 : memory->disp.value + operand->size / 8;
    }
    return use;
}
