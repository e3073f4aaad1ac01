#include "isa/class.h"

_Static_assert(sizeof(struct instruction_class) == 16, "classes are compared as two words");

const char *exact_quantity_name(enum exact_quantity quantity)
{
    // Characters, not pointers, so that the table needs no relocation.
    static const char names[][32] = {
#define X(constant, name) #name,
        EXACT_QUANTITIES(X)
#undef X
    };
    return names[quantity];
}

bool exact_count_is_estimate(const struct exact_counts *counts, enum exact_quantity quantity)
{
    bool depends_on_tiles = quantity == EXACT_FLOPS || quantity == EXACT_FLOPS_BF16 ||
                            quantity == EXACT_FLOPS_TILE || quantity == EXACT_FMA_OPERATIONS ||
                            quantity == EXACT_LOAD_BYTES || quantity == EXACT_STORE_BYTES;
    return depends_on_tiles && counts->of[EXACT_FLOPS_TILE];
}

static void add_precision(enum class_precision precision, uint64_t flops, uint64_t *of)
{
    of[EXACT_FLOPS_DP] += precision == PRECISION_DOUBLE ? flops : 0;
    of[EXACT_FLOPS_SP] += precision == PRECISION_SINGLE ? flops : 0;
    of[EXACT_FLOPS_HP] += precision == PRECISION_HALF ? flops : 0;
    of[EXACT_FLOPS_BF16] += precision == PRECISION_BF16 ? flops : 0;
    of[EXACT_FLOPS_X87] += precision == PRECISION_X87 ? flops : 0;
}

static void add_width(enum class_width width, uint64_t flops, uint64_t *of)
{
    of[EXACT_FLOPS_SCALAR] += width == WIDTH_SCALAR ? flops : 0;
    of[EXACT_FLOPS_128] += width == WIDTH_128 ? flops : 0;
    of[EXACT_FLOPS_256] += width == WIDTH_256 ? flops : 0;
    of[EXACT_FLOPS_512] += width == WIDTH_512 ? flops : 0;
    of[EXACT_FLOPS_TILE] += width == WIDTH_TILE ? flops : 0;
}

static void add_operations(enum class_operation operation, uint64_t lanes, uint64_t *of)
{
    of[EXACT_ADD_OPERATIONS] += operation == OPERATION_ADD ? lanes : 0;
    of[EXACT_MULTIPLY_OPERATIONS] += operation == OPERATION_MULTIPLY ? lanes : 0;
    of[EXACT_DIVIDE_OPERATIONS] += operation == OPERATION_DIVIDE ? lanes : 0;
    of[EXACT_SQRT_OPERATIONS] += operation == OPERATION_SQRT ? lanes : 0;
    of[EXACT_MINMAX_OPERATIONS] += operation == OPERATION_MINMAX ? lanes : 0;
    of[EXACT_COMPARE_OPERATIONS] += operation == OPERATION_COMPARE ? lanes : 0;
    of[EXACT_CONVERT_OPERATIONS] += operation == OPERATION_CONVERT ? lanes : 0;
    of[EXACT_APPROXIMATE_OPERATIONS] += operation == OPERATION_APPROXIMATE ? lanes : 0;
    of[EXACT_TRANSCENDENTAL_OPERATIONS] += operation == OPERATION_TRANSCENDENTAL ? lanes : 0;
    of[EXACT_OTHER_FP_OPERATIONS] += operation == OPERATION_OTHER_FP ? lanes : 0;
}

static void add_flops(const struct instruction_class *class, uint64_t executions, uint64_t work,
                      uint64_t *of)
{
    uint64_t flops = class->flops * work;
    of[EXACT_FP_INSTRUCTIONS] += executions;
    of[EXACT_FLOPS] += flops;
    add_precision(class->precision, flops, of);
    add_width(class->width, flops, of);
    of[EXACT_FMA_INSTRUCTIONS] += class->fused ? executions : 0;
    of[EXACT_FMA_OPERATIONS] += class->fused * work;
    if (class->width != WIDTH_SCALAR && class->width != WIDTH_TILE) {
        of[EXACT_VECTOR_INSTRUCTIONS] += executions;
        of[EXACT_VECTOR_INSTRUCTIONS_DP] += class->precision == PRECISION_DOUBLE ? executions : 0;
        of[EXACT_VECTOR_INSTRUCTIONS_SP] += class->precision == PRECISION_SINGLE ? executions : 0;
        of[EXACT_VECTOR_ELEMENTS] += class->lanes * work;
    }
}

static void add_branches(unsigned branch, uint64_t executions, uint64_t taken, uint64_t *of)
{
    of[EXACT_BRANCHES] += executions;
    of[EXACT_CONDITIONAL_BRANCHES] += branch & BRANCH_CONDITIONAL ? executions : 0;
    of[EXACT_TAKEN_BRANCHES] += branch & BRANCH_CONDITIONAL ? taken : 0;
    of[EXACT_INDIRECT_BRANCHES] += branch & BRANCH_INDIRECT ? executions : 0;
    of[EXACT_CALLS] += branch & BRANCH_CALL ? executions : 0;
}

void instruction_class_add(const struct instruction_class *class, uint64_t executions,
                           uint64_t units, struct exact_counts *counts)
{
    uint64_t *of = counts->of;
    uint64_t work = class->scaling & SCALES_WORK ? units : executions;
    uint64_t accesses = class->scaling & SCALES_ACCESSES ? units : executions;
    uint64_t transfers = class->scaling & SCALES_BYTES ? units : executions;

    of[EXACT_INSTRUCTIONS] += class->operation == OPERATION_OWN ? 0 : executions;
    of[EXACT_LOADS] += class->loads * accesses;
    of[EXACT_STORES] += class->stores * accesses;
    of[EXACT_LOAD_BYTES] += class->load_bytes * transfers;
    of[EXACT_STORE_BYTES] += class->store_bytes * transfers;
    if (class->branch)
        add_branches(class->branch, executions, units, of);
    if (class->flops)
        add_flops(class, executions, work, of);
    else if (class->width != WIDTH_SCALAR)
        of[EXACT_OTHER_VECTOR_INSTRUCTIONS] += executions;
    if (class->lanes)
        add_operations(class->operation, class->lanes * work, of);
    if (class->operation == OPERATION_PAUSE)
        of[EXACT_PAUSE_INSTRUCTIONS] += executions;
}
