// Floating-point work. A FLOP is one add, subtract, multiply, divide or square root on one active
// lane, and a fused multiply-add is two.
#include "isa/x86/classify_forms.h"
#include "isa/x86/classify_parts.h"

// A tile's shape is set at run time. The largest is assumed, as tuned kernels use it: 16 x 16 sums
// of 32 products each.
enum {
    TILE_MULTIPLY_ADDS = 16 * 16 * 32
};

// What each kind does to one lane, which is what one bit of a mask controls.
static const struct lane_work {
    uint8_t operation;
    uint8_t elements;
    uint8_t flops;
    uint8_t fused;
} lane_work[] = {
    [KIND_ADD] = {OPERATION_ADD, 1, 1, 0},
    [KIND_MULTIPLY] = {OPERATION_MULTIPLY, 1, 1, 0},
    [KIND_FMA] = {OPERATION_MULTIPLY_ADD, 1, 2, 1},
    [KIND_FOUR_FMAS] = {OPERATION_MULTIPLY_ADD, 1, 8, 4},
    [KIND_PAIR_DOT] = {OPERATION_MULTIPLY_ADD, 2, 4, 2},
    [KIND_COMPLEX_MULTIPLY] = {OPERATION_MULTIPLY_ADD, 2, 6, 2},
    [KIND_COMPLEX_FMA] = {OPERATION_MULTIPLY_ADD, 2, 8, 4},
    [KIND_DIVIDE] = {OPERATION_DIVIDE, 1, 1, 0},
    [KIND_SQRT] = {OPERATION_SQRT, 1, 1, 0},
    [KIND_MINMAX] = {OPERATION_MINMAX, 1, 0, 0},
    [KIND_COMPARE] = {OPERATION_COMPARE, 1, 0, 0},
    [KIND_CONVERT] = {OPERATION_CONVERT, 1, 0, 0},
    [KIND_APPROXIMATE] = {OPERATION_APPROXIMATE, 1, 0, 0},
    [KIND_TRANSCENDENTAL] = {OPERATION_TRANSCENDENTAL, 1, 0, 0},
    [KIND_OTHER] = {OPERATION_OTHER_FP, 1, 0, 0},
};

static enum class_width register_width(ZydisRegister reg)
{
    if (reg < ZYDIS_REGISTER_MM0 || reg > ZYDIS_REGISTER_TMM7)
        return WIDTH_SCALAR;
    if (reg >= ZYDIS_REGISTER_TMM0)
        return WIDTH_TILE;
    if (reg >= ZYDIS_REGISTER_ZMM0)
        return WIDTH_512;
    return reg >= ZYDIS_REGISTER_YMM0 ? WIDTH_256 : WIDTH_128;
}

static enum class_width widest_register(const ZydisDecodedInstruction *instruction,
                                        const ZydisDecodedOperand *operands)
{
    enum class_width widest = WIDTH_SCALAR;
    for (unsigned i = 0; i < instruction->operand_count_visible; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            register_width(operands[i].reg.value) > widest)
            widest = register_width(operands[i].reg.value);
    }
    return widest;
}

static unsigned vector_bits(const ZydisDecodedInstruction *instruction)
{
    return instruction->avx.vector_length ? instruction->avx.vector_length : 128;
}

static enum class_width form_width(struct form form, unsigned bits)
{
    if (form.shape == SHAPE_SCALAR)
        return WIDTH_SCALAR;
    return bits == 512 ? WIDTH_512 : bits == 256 ? WIDTH_256 : WIDTH_128;
}

// The elements in a whole vector, or the one or two of the other shapes.
static unsigned form_lanes(struct form form, unsigned bits, unsigned elements_per_lane)
{
    if (form.shape != SHAPE_PACKED)
        return form.shape == SHAPE_PAIR ? 2 : 1;
    unsigned element_bits = form.precision == PRECISION_DOUBLE   ? 64
                            : form.precision == PRECISION_SINGLE ? 32
                                                                 : 16;
    return bits / element_bits / elements_per_lane;
}

// dpps and dppd multiply the elements that their immediate selects, in each 128 bits, and add up
// the products.
static void set_dot_product(const ZydisDecodedInstruction *instruction, struct form form,
                            struct instruction_class *class)
{
    unsigned selected = instruction->raw.imm[0].value.u >> 4;
    unsigned products = 0;
    for (unsigned i = 0; i < form_lanes(form, 128, 1); i++)
        products += selected >> i & 1;
    unsigned parts = vector_bits(instruction) / 128;
    class->operation = OPERATION_MULTIPLY_ADD;
    class->lanes = products * parts;
    class->flops = products ? (2 * products - 1) * parts : 0;
}

static void set_lane_work(const ZydisDecodedInstruction *instruction, struct form form,
                          struct classification *result)
{
    struct lane_work work = lane_work[form.kind];
    unsigned lanes = form_lanes(form, vector_bits(instruction), work.elements);
    if (has_opmask(instruction)) {
        result->units = opmask_units(instruction, lanes);
        result->class.scaling |= SCALES_WORK;
        lanes = 1;
    }
    result->class.operation = work.operation;
    result->class.lanes = work.elements * lanes;
    result->class.flops = work.flops * lanes;
    result->class.fused = work.fused * lanes;
}

void classify_work(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
                   struct classification *result)
{
    struct instruction_class *class = &result->class;
    struct form form = mnemonic_forms[instruction->mnemonic];
    // The string instruction cmpsd shares its name with SSE's.
    if (form.kind == KIND_NONE || instruction->meta.category == ZYDIS_CATEGORY_STRINGOP) {
        class->width = widest_register(instruction, operands);
        return;
    }

    class->width = form_width(form, vector_bits(instruction));
    switch (form.kind) {
    case KIND_SCALAR_MOVE:
        break;
    case KIND_PAUSE:
        class->operation = OPERATION_PAUSE;
        break;
    case KIND_DOT_PRODUCT:
        set_dot_product(instruction, form, class);
        break;
    case KIND_TILE_PRODUCT:
        class->operation = OPERATION_MULTIPLY_ADD;
        class->width = WIDTH_TILE;
        class->fused = TILE_MULTIPLY_ADDS;
        class->flops = 2 * TILE_MULTIPLY_ADDS;
        break;
    default:
        set_lane_work(instruction, form, result);
    }
    class->precision = class->flops ? form.precision : PRECISION_NONE;
}
