// What an instruction on general registers does.
#include "isa/x86/flow.h"

#define IS(name) ZYDIS_MNEMONIC_##name

static void set(struct data_flow *flow, enum timed_operation operation, enum flow_algebra algebra)
{
    flow->operations[0] = operation;
    flow->algebra = algebra;
}

static void set_copy(const struct decoded *decoded, const struct flow_operands *operands,
                     struct data_flow *flow)
{
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    bool is_renamed =
        mnemonic == IS(MOV) && flow->element_bits >= 32 && operands->sources[0] != FLOW_CONSTANT;
    bool is_access = flow->memory.loads || flow->memory.stores;
    set(flow, is_access ? TIMED_NOTHING : is_renamed ? TIMED_MOVE : TIMED_INTEGER, ALGEBRA_COPY);
    if (is_access && (mnemonic == IS(MOVSX) || mnemonic == IS(MOVSXD)))
        flow->operations[0] = TIMED_EXTEND;
    flow_set_formula(flow, FORMULA_COPY, operands->sources[0], FLOW_NONE);
}

static void set_address(struct data_flow *flow)
{
    const struct flow_memory *sum = &flow->memory;
    bool has_index = sum->index != FLOW_NONE, has_base = sum->base != FLOW_NONE;
    bool is_scaled = has_index && (sum->scale > 1 || (has_base && sum->displacement));
    set(flow, is_scaled ? TIMED_SCALED_ADD : TIMED_INTEGER, ALGEBRA_SUM);
    flow_set_formula(flow, FORMULA_ADDRESS, sum->base, sum->index);
    flow->reads = (has_base ? FLOW_BIT(sum->base) : 0) | (has_index ? FLOW_BIT(sum->index) : 0);
    flow->terms = flow->reads & ~(has_index && sum->scale > 1 ? FLOW_BIT(sum->index) : 0);
}

static void set_stack_access(const struct flow_operands *operands, bool pushes,
                             struct data_flow *flow)
{
    flow->memory = (struct flow_memory){.base = FLOW_STACK_POINTER,
                                        .index = FLOW_NONE,
                                        .bytes = 8,
                                        .loads = !pushes,
                                        .stores = pushes,
                                        .displacement = pushes ? -8 : 0};
    flow->stack_change = pushes ? -8 : 8;
    set(flow, TIMED_NOTHING, ALGEBRA_COPY);
    flow_set_formula(flow, FORMULA_COPY, pushes ? operands->sources[0] : FLOW_MEMORY, FLOW_NONE);
}

// Those whose result the model can work out. Returns whether it is one.
static bool set_arithmetic(const struct decoded *decoded, const struct flow_operands *operands,
                           struct data_flow *flow)
{
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    uint8_t first = operands->sources[0], second = operands->sources[1];
    switch (mnemonic) {
    case IS(INC):
    case IS(DEC):
        flow->constant = mnemonic == IS(INC) ? 1 : -1;
        second = FLOW_CONSTANT;
        __attribute__((fallthrough));
    case IS(ADD):
        set(flow, TIMED_INTEGER, ALGEBRA_SUM);
        flow_set_formula(flow, FORMULA_ADD, first, second);
        break;
    case IS(SUB):
    case IS(CMP):
        set(flow, TIMED_INTEGER, mnemonic == IS(SUB) ? ALGEBRA_SUM : ALGEBRA_COMPARE);
        flow_set_formula(flow, FORMULA_SUBTRACT, first, second);
        flow->terms = FLOW_BIT(first);
        break;
    case IS(AND):
    case IS(TEST):
        set(flow, TIMED_INTEGER, mnemonic == IS(AND) ? ALGEBRA_BITS : ALGEBRA_COMPARE);
        flow_set_formula(flow, FORMULA_AND, first, second);
        break;
    case IS(NEG):
        flow_set_formula(flow, FORMULA_SUBTRACT, FLOW_CONSTANT, first);
        return true;
    case IS(IMUL):
        set(flow, TIMED_INTEGER_MULTIPLY, ALGEBRA_PRODUCT);
        if (second != FLOW_NONE)
            flow_set_formula(flow, FORMULA_MULTIPLY, first, second);
        return true;
    case IS(SHL):
    case IS(SHLX):
        set(flow, TIMED_SHIFT, ALGEBRA_NONE);
        flow_set_formula(flow, FORMULA_SHIFT_LEFT, first, second);
        return true;
    case IS(SHR):
    case IS(SAR):
        set(flow, TIMED_SHIFT, ALGEBRA_NONE);
        flow_set_formula(flow, FORMULA_SHIFT_RIGHT, first, second);
        return true;
    default:
        return false;
    }
    flow->can_fuse = !flow->memory.stores;
    return true;
}

static void set_by_category(const ZydisDecodedInstruction *instruction, struct data_flow *flow)
{
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
        set(flow, TIMED_SHIFT, ALGEBRA_NONE);
        break;
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_SETCC:
        set(flow, TIMED_SELECT, ALGEBRA_SELECT);
        break;
    case ZYDIS_CATEGORY_PREFETCH:
        set(flow, TIMED_NOTHING, ALGEBRA_NONE);
        break;
    case ZYDIS_CATEGORY_X87_ALU:
        flow->is_unmodelled = true;
        break;
    default:
        break;
    }
}

static void set_operation(const struct decoded *decoded, const struct flow_operands *operands,
                          struct data_flow *flow)
{
    switch (decoded->instruction.mnemonic) {
    case IS(MOV):
    case IS(MOVZX):
    case IS(MOVSX):
    case IS(MOVSXD):
    case IS(MOVNTI):
        return set_copy(decoded, operands, flow);
    case IS(CDQE):
    case IS(CWDE):
        flow->algebra = ALGEBRA_COPY;
        return flow_set_formula(flow, FORMULA_COPY, 0, FLOW_NONE);
    case IS(LEA):
        return set_address(flow);
    case IS(PUSH):
    case IS(POP):
        return set_stack_access(operands, decoded->instruction.mnemonic == IS(PUSH), flow);
    case IS(LEAVE):
        set_stack_access(operands, false, flow);
        flow->memory.base = FLOW_FRAME_POINTER;
        flow->reads = 0;
        return;
    case IS(OR):
    case IS(XOR):
        return set(flow, TIMED_INTEGER, ALGEBRA_BITS);
    case IS(ADC):
    case IS(SBB):
        return set(flow, TIMED_SELECT, ALGEBRA_SUM);
    case IS(MUL):
    case IS(MULX):
    case IS(CRC32):
    case IS(PDEP):
    case IS(PEXT):
    case IS(SHLD):
    case IS(SHRD):
        return set(flow, TIMED_INTEGER_MULTIPLY, ALGEBRA_NONE);
    case IS(DIV):
    case IS(IDIV):
        flow->divisor = operands->sources[0];
        return set(flow, flow->element_bits == 64 ? TIMED_DIVIDE_64 : TIMED_DIVIDE_32,
                   ALGEBRA_NONE);
    case IS(POPCNT):
    case IS(LZCNT):
    case IS(TZCNT):
    case IS(BSF):
    case IS(BSR):
        return set(flow, TIMED_BIT_COUNT, ALGEBRA_NONE);
    case IS(SHRX):
    case IS(SARX):
    case IS(RORX):
    case IS(CDQ):
    case IS(CQO):
        return set(flow, TIMED_SHIFT, ALGEBRA_NONE);
    default:
        if (!set_arithmetic(decoded, operands, flow))
            set_by_category(&decoded->instruction, flow);
    }
}

void x86_flow_of_integer(const struct decoded *decoded, const struct flow_operands *operands,
                         struct data_flow *flow)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (flow->control != CONTROL_NONE) {
        flow->operations[0] = flow->control == CONTROL_BRANCH ? TIMED_BRANCH : TIMED_NOTHING;
        return;
    }
    flow->element_bits = instruction->operand_width;
    flow->operations[0] = TIMED_INTEGER;
    set_operation(decoded, operands, flow);
    ZydisMnemonic mnemonic = instruction->mnemonic;
    if (operands->sources[0] == operands->sources[1] &&
        (mnemonic == IS(XOR) || mnemonic == IS(SUB)))
        flow_set_constant(flow, 0);
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK || mnemonic == IS(MFENCE) ||
        (mnemonic == IS(XCHG) && flow->memory.loads)) {
        set(flow, TIMED_ATOMIC, ALGEBRA_NONE);
        flow->formula = FORMULA_UNKNOWN;
    }
}
