// What an instruction reads and writes, and where it goes next.
#include "isa/x86/flow.h"

#include <Zydis/Register.h>

#include "base/macros.h"
#include "isa/x86/classify_forms.h"
#include "isa/x86/classify_parts.h"

static uint8_t number_of(ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
        return whole - ZYDIS_REGISTER_RAX;
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
        return FLOW_FIRST_VECTOR + whole - ZYDIS_REGISTER_ZMM0;
    if (reg >= ZYDIS_REGISTER_K0 && reg <= ZYDIS_REGISTER_K7)
        return FLOW_FIRST_MASK + reg - ZYDIS_REGISTER_K0;
    return FLOW_NONE;
}

static uint64_t flags_in(ZydisAccessedFlagsMask mask)
{
    return (mask & ZYDIS_CPUFLAG_CF ? FLOW_BIT(FLOW_CARRY) : 0) |
           (mask & (ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_PF)
                ? FLOW_BIT(FLOW_FLAGS)
                : 0);
}

static uint8_t add_register(const ZydisDecodedOperand *operand, struct flow_operands *operands,
                            struct data_flow *flow)
{
    uint8_t number = number_of(operand->reg.value);
    ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
    flow->is_unmodelled |=
        class == ZYDIS_REGCLASS_X87 || class == ZYDIS_REGCLASS_MMX || class == ZYDIS_REGCLASS_TMM;
    bool is_opmask = operand->encoding == ZYDIS_OPERAND_ENCODING_MASK;
    if (number == FLOW_NONE || (is_opmask && number == FLOW_FIRST_MASK) ||
        (number == FLOW_STACK_POINTER && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN))
        return FLOW_NONE;
    if (number >= FLOW_FIRST_VECTOR && number < FLOW_FIRST_MASK)
        operands->bits = MAX_OF(
            operands->bits, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    // What a write leaves as it was is read.
    bool merges = operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE ||
                  (writes && number < FLOW_FIRST_VECTOR && operand->size < 32);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ || merges)
        flow->reads |= FLOW_BIT(number);
    if (merges && number < FLOW_FIRST_VECTOR && operand->actions == ZYDIS_OPERAND_ACTION_WRITE)
        flow->merges = FLOW_BIT(number);
    if (writes)
        flow->writes |= FLOW_BIT(number);
    return is_opmask ? FLOW_NONE : number;
}

static uint8_t add_memory(const ZydisDecodedOperand *operand, uint64_t next_address,
                          struct data_flow *flow)
{
    const ZydisDecodedOperandMem *place = &operand->mem;
    bool is_accessed = place->type != ZYDIS_MEMOP_TYPE_AGEN;
    flow->memory = (struct flow_memory){
        .base = number_of(place->base),
        .index = number_of(place->index),
        .scale = place->scale,
        .bytes = MIN_OF(MAX_OF(operand->size / 8, 1), 64),
        .loads = is_accessed && operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
        .stores = is_accessed && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
        .displacement = (int64_t)((uint64_t)place->disp.value +
                                  (place->base == ZYDIS_REGISTER_RIP ? next_address : 0)),
    };
    return FLOW_MEMORY;
}

// An FMA is the one common instruction under a mask whose result is a source as well.
static bool only_merges_result(const ZydisDecodedInstruction *instruction)
{
    return has_opmask(instruction) && !instruction->raw.evex.z &&
           mnemonic_forms[instruction->mnemonic].kind != KIND_FMA;
}

static struct flow_operands add_operands(const struct decoded *decoded, uint64_t next_address,
                                         struct data_flow *flow)
{
    struct flow_operands operands = {FLOW_NONE, {FLOW_NONE, FLOW_NONE, FLOW_NONE, FLOW_NONE}, 0};
    size_t sources = 0;
    for (unsigned i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        bool is_visible = i < decoded->instruction.operand_count_visible;
        uint8_t number = FLOW_NONE;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            number = add_register(operand, &operands, flow);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && is_visible) {
            number = add_memory(operand, next_address, flow);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            flow->constant = operand->imm.value.s;
            flow->target = operand->imm.is_relative ? next_address + operand->imm.value.u : 0;
            number = FLOW_CONSTANT;
        }
        if (!is_visible || number == FLOW_NONE)
            continue;
        if (i == 0 && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            operands.result = number;
        if (i == 0 && number < FLOW_FIRST_MASK && only_merges_result(&decoded->instruction)) {
            flow->merges = FLOW_BIT(number);
        } else if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ &&
                   sources < COUNT_OF(operands.sources)) {
            operands.sources[sources++] = number;
            flow->merges &= ~FLOW_BIT(number);
        }
    }
    return operands;
}

static enum flow_control control_of(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return CONTROL_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return CONTROL_JUMP;
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_STRINGOP:
        return CONTROL_CALL;
    case ZYDIS_CATEGORY_RET:
        return CONTROL_RETURN;
    default:
        return CONTROL_NONE;
    }
}

bool x86_data_flow(const uint8_t *code, size_t size, uint64_t address, struct data_flow *flow)
{
    struct decoded decoded;
    if (!x86_decode(code, size, &decoded))
        return false;
    const ZydisDecodedInstruction *instruction = &decoded.instruction;
    *flow = (struct data_flow){
        .memory = {FLOW_NONE, FLOW_NONE},
        .divisor = FLOW_NONE,
        .first = FLOW_NONE,
        .second = FLOW_NONE,
        .control = control_of(instruction),
    };
    ZydisInstructionCategory category = instruction->meta.category;
    if (category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP ||
        category == ZYDIS_CATEGORY_CET || instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
        return true;
    struct flow_operands operands = add_operands(&decoded, address + instruction->length, flow);
    const ZydisAccessedFlags *flags = instruction->cpu_flags;
    flow->reads |= flags_in(flags->tested);
    flow->writes |= flags_in(flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
    flow->terms = flow->reads | FLOW_BIT(FLOW_MEMORY);
    if (operands.bits || category == ZYDIS_CATEGORY_KMASK)
        x86_flow_of_vector(&decoded, &operands, flow);
    else
        x86_flow_of_integer(&decoded, &operands, flow);
    return true;
}
