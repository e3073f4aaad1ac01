// What an instruction on vector or mask registers does. Floating-point arithmetic is known from the
// classifier's table. The thousand other mnemonics fall into families, by how their names begin.
#include <Zydis/Mnemonic.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "isa/class.h"
#include "isa/x86/classify_forms.h"
#include "isa/x86/flow.h"

struct family {
    const char *stem; // without AVX's v
    enum timed_operation operation;
    enum flow_algebra algebra;
};

// The first that matches counts, and what none matches is simple integer work.
// clang-format off
static const struct family families[] = {
    {"movdq", TIMED_VECTOR_MOVE, ALGEBRA_COPY}, {"mova", TIMED_VECTOR_MOVE, ALGEBRA_COPY},
    {"movu", TIMED_VECTOR_MOVE, ALGEBRA_COPY}, {"movnt", TIMED_VECTOR_MOVE, ALGEBRA_COPY},
    {"lddqu", TIMED_VECTOR_MOVE, ALGEBRA_COPY}, {"mov", TIMED_SHUFFLE, ALGEBRA_COPY},
    {"maskmov", TIMED_VECTOR_INTEGER, ALGEBRA_COPY}, {"pmaskmov", TIMED_VECTOR_INTEGER, ALGEBRA_COPY},
    {"permil", TIMED_SHUFFLE, ALGEBRA_COPY}, {"perm", TIMED_PERMUTE, ALGEBRA_COPY},
    {"shuff", TIMED_PERMUTE, ALGEBRA_COPY}, {"shufi", TIMED_PERMUTE, ALGEBRA_COPY},
    {"shuf", TIMED_SHUFFLE, ALGEBRA_COPY}, {"pshuf", TIMED_SHUFFLE, ALGEBRA_COPY},
    {"unpck", TIMED_SHUFFLE, ALGEBRA_COPY}, {"punpck", TIMED_SHUFFLE, ALGEBRA_COPY},
    {"pack", TIMED_SHUFFLE, ALGEBRA_COPY}, {"palign", TIMED_SHUFFLE, ALGEBRA_COPY},
    {"pslldq", TIMED_SHUFFLE, ALGEBRA_COPY}, {"psrldq", TIMED_SHUFFLE, ALGEBRA_COPY},
    {"pinsr", TIMED_SHUFFLE, ALGEBRA_COPY}, {"pextr", TIMED_SHUFFLE, ALGEBRA_COPY},
    {"insert", TIMED_SHUFFLE, ALGEBRA_COPY}, {"extract", TIMED_PERMUTE, ALGEBRA_COPY},
    {"align", TIMED_PERMUTE, ALGEBRA_COPY}, {"pmov", TIMED_PERMUTE, ALGEBRA_COPY},
    {"broadcast", TIMED_PERMUTE, ALGEBRA_COPY}, {"pbroadcast", TIMED_PERMUTE, ALGEBRA_COPY},
    {"compress", TIMED_PERMUTE, ALGEBRA_NONE}, {"pcompress", TIMED_PERMUTE, ALGEBRA_NONE},
    {"expand", TIMED_PERMUTE, ALGEBRA_NONE}, {"pexpand", TIMED_PERMUTE, ALGEBRA_NONE},
    {"blendv", TIMED_BLEND, ALGEBRA_SELECT}, {"pblendv", TIMED_BLEND, ALGEBRA_SELECT},
    {"blend", TIMED_VECTOR_INTEGER, ALGEBRA_SELECT}, {"pblend", TIMED_VECTOR_INTEGER, ALGEBRA_SELECT},
    {"psll", TIMED_VECTOR_SHIFT, ALGEBRA_NONE}, {"psr", TIMED_VECTOR_SHIFT, ALGEBRA_NONE},
    {"pro", TIMED_VECTOR_SHIFT, ALGEBRA_NONE}, {"pmull", TIMED_VECTOR_MULTIPLY, ALGEBRA_PRODUCT},
    {"pmul", TIMED_MULTIPLY, ALGEBRA_NONE}, {"pmadd", TIMED_MULTIPLY, ALGEBRA_NONE},
    {"psad", TIMED_MULTIPLY, ALGEBRA_NONE}, {"pdp", TIMED_MULTIPLY, ALGEBRA_NONE},
    {"aes", TIMED_MULTIPLY, ALGEBRA_NONE}, {"sha", TIMED_MULTIPLY, ALGEBRA_NONE},
    {"pclmul", TIMED_MULTIPLY, ALGEBRA_NONE}, {"pcmp", TIMED_VECTOR_INTEGER, ALGEBRA_COMPARE},
    {"padd", TIMED_VECTOR_INTEGER, ALGEBRA_SUM}, {"psub", TIMED_VECTOR_INTEGER, ALGEBRA_SUM},
    {"pmin", TIMED_VECTOR_INTEGER, ALGEBRA_EXTREME}, {"pmax", TIMED_VECTOR_INTEGER, ALGEBRA_EXTREME},
    {"pand", TIMED_VECTOR_INTEGER, ALGEBRA_BITS}, {"por", TIMED_VECTOR_INTEGER, ALGEBRA_BITS},
    {"pxor", TIMED_VECTOR_INTEGER, ALGEBRA_BITS}, {"and", TIMED_VECTOR_INTEGER, ALGEBRA_SELECT},
    {"or", TIMED_VECTOR_INTEGER, ALGEBRA_SELECT}, {"", TIMED_VECTOR_INTEGER, ALGEBRA_NONE},
};
// clang-format on

static void set(struct data_flow *flow, enum timed_operation operation, enum flow_algebra algebra)
{
    flow->operations[0] = operation;
    flow->algebra = algebra;
}

// The digits of an FMA's name give its factors and then its addend.
static void set_fma(const char *name, const struct flow_operands *operands, struct data_flow *flow)
{
    const char *digits = strpbrk(name, "123");
    set(flow, TIMED_FMA, ALGEBRA_SUM);
    flow->terms = FLOW_BIT(operands->sources[digits ? (digits[2] - '1') & 3 : 2]);
}

static void set_arithmetic(const char *name, struct form form, const struct flow_operands *operands,
                           struct data_flow *flow)
{
    bool is_double = form.precision == PRECISION_DOUBLE;
    flow->is_floating_point = true;
    if (form.precision != PRECISION_NONE)
        flow->element_bits = is_double ? 64 : form.precision == PRECISION_SINGLE ? 32 : 16;
    // A scalar function of one number keeps the upper lanes of another register.
    bool is_unary =
        form.kind == KIND_CONVERT || form.kind == KIND_SQRT || form.kind == KIND_APPROXIMATE;
    uint8_t kept = operands->sources[0], argument = operands->sources[1];
    if (is_unary && form.shape == SHAPE_SCALAR && argument != FLOW_NONE && argument != kept)
        flow->merges |= FLOW_BIT(kept);
    switch (form.kind) {
    case KIND_MULTIPLY:
        return set(flow, TIMED_MULTIPLY, ALGEBRA_PRODUCT);
    case KIND_ADD:
        if (starts_with(name, "sub"))
            flow->terms = FLOW_BIT(operands->sources[0]);
        flow->operations[1] = name[0] == 'h' ? TIMED_SHUFFLE : TIMED_NOTHING;
        return set(flow, TIMED_ADD, ALGEBRA_SUM);
    case KIND_FMA:
        return set_fma(name, operands, flow);
    case KIND_DIVIDE:
        flow->divisor = operands->sources[1];
        return set(flow, is_double ? TIMED_DIVIDE_DOUBLE : TIMED_DIVIDE_SINGLE, ALGEBRA_NONE);
    case KIND_SQRT:
        return set(flow, is_double ? TIMED_SQRT_DOUBLE : TIMED_SQRT_SINGLE, ALGEBRA_NONE);
    case KIND_MINMAX:
        return set(flow, TIMED_COMPARE, ALGEBRA_EXTREME);
    case KIND_COMPARE:
        return set(flow, TIMED_COMPARE, ALGEBRA_COMPARE);
    case KIND_CONVERT:
        return set(flow, TIMED_CONVERT, ALGEBRA_COPY);
    case KIND_OTHER:
        return set(flow, TIMED_CONVERT, ALGEBRA_NONE);
    default:
        return set(flow, TIMED_FMA, ALGEBRA_NONE);
    }
}

// The load and store units do these on their own.
static bool is_plain_access(const char *name, const struct data_flow *flow)
{
    if (flow->memory.stores)
        return flow->algebra == ALGEBRA_COPY && !starts_with(name, "pmov");
    bool inserts = starts_with(name, "movh") || starts_with(name, "movl");
    return flow->memory.loads && ((starts_with(name, "mov") && !inserts) ||
                                  strstr(name, "broadcast") || starts_with(name, "lddqu"));
}

static void set_family(const char *name, const struct flow_operands *operands,
                       struct data_flow *flow)
{
    const struct family *family = families;
    while (!starts_with(name, family->stem))
        family++;
    set(flow, family->operation, family->algebra);
    if (family->operation == TIMED_PERMUTE && operands->bits == 128)
        flow->operations[0] = TIMED_SHUFFLE;
    bool is_access = is_plain_access(name, flow);
    if (is_access)
        flow->operations[0] = strstr(name, "maskmov") ? TIMED_MASKED_STORE : TIMED_NOTHING;
    // A scalar load clears the rest of its register.
    if (is_access && flow->memory.loads && !(flow->reads >> FLOW_FIRST_MASK))
        flow->reads = 0;
    if ((is_access || family->operation == TIMED_VECTOR_MOVE) && operands->sources[1] == FLOW_NONE)
        flow_set_formula(flow, FORMULA_COPY, operands->sources[0], FLOW_NONE);
    else if (starts_with(name, "padd"))
        flow_set_formula(flow, FORMULA_ADD, operands->sources[0], operands->sources[1]);
    if (starts_with(name, "psub"))
        flow->terms = FLOW_BIT(operands->sources[0]);
    if (operands->sources[0] == operands->sources[1] &&
        (strstr(name, "xor") || starts_with(name, "psub") || starts_with(name, "pcmpeq") ||
         starts_with(name, "kxnor")))
        flow_set_constant(flow, 0);
}

// A move between the kinds of register is an operation of its own.
static void add_crossing(const char *name, struct data_flow *flow)
{
    const uint64_t general = FLOW_BIT(FLOW_FIRST_VECTOR) - 1;
    bool only_crosses = flow->operations[0] != TIMED_CONVERT && !starts_with(name, "pinsr") &&
                        !starts_with(name, "pbroadcast");
    if (flow->writes & (general | FLOW_BIT(FLOW_FLAGS))) {
        flow->operations[!only_crosses] = TIMED_FROM_VECTOR;
    } else if (flow->reads & general) {
        flow->operations[1] = only_crosses ? TIMED_NOTHING : flow->operations[0];
        flow->operations[0] = TIMED_TO_VECTOR;
    }
}

void x86_flow_of_vector(const struct decoded *decoded, const struct flow_operands *operands,
                        struct data_flow *flow)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const char *name = ZydisMnemonicGetString(instruction->mnemonic);
    name += name[0] == 'v';
    struct form form = mnemonic_forms[instruction->mnemonic];
    bool is_scalar = form.kind != KIND_NONE && form.shape == SHAPE_SCALAR;
    flow->width = is_scalar               ? TIMED_SCALAR
                  : operands->bits == 512 ? TIMED_512
                  : operands->bits == 256 ? TIMED_256
                                          : TIMED_128;
    flow->element_bits = MIN_OF(MAX_OF(decoded->operands[0].element_size, 8), 64);
    flow->memory.is_vector = true;
    bool is_double = flow->element_bits == 64;
    if (strstr(name, "gather")) {
        flow->operations[0] = is_double ? TIMED_GATHER_DOUBLE : TIMED_GATHER_SINGLE;
    } else if (strstr(name, "scatter")) {
        flow->operations[0] = flow->memory.bytes == 8 ? TIMED_SCATTER_DOUBLE : TIMED_SCATTER_SINGLE;
    } else {
        if (form.kind == KIND_NONE || form.kind == KIND_SCALAR_MOVE)
            set_family(name, operands, flow);
        else
            set_arithmetic(name, form, operands, flow);
        add_crossing(name, flow);
    }
}
