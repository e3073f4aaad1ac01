// What one instruction does, and the exact quantities that follow from it.
#pragma once

#include <stdint.h>

// X(constant, name in profiles)
#define EXACT_QUANTITIES(X)                                 \
    X(INSTRUCTIONS, instructions)                           \
    X(LOADS, loads)                                         \
    X(STORES, stores)                                       \
    X(LOAD_BYTES, load_bytes)                               \
    X(STORE_BYTES, store_bytes)                             \
    X(BRANCHES, branches)                                   \
    X(CONDITIONAL_BRANCHES, conditional_branches)           \
    X(INDIRECT_BRANCHES, indirect_branches)                 \
    X(CALLS, calls)                                         \
    X(FLOPS, flops)                                         \
    X(FLOPS_DP, flops_dp)                                   \
    X(FLOPS_SP, flops_sp)                                   \
    X(FLOPS_HP, flops_hp)                                   \
    X(FLOPS_BF16, flops_bf16)                               \
    X(FLOPS_X87, flops_x87)                                 \
    X(FLOPS_SCALAR, flops_scalar)                           \
    X(FLOPS_128, flops_128)                                 \
    X(FLOPS_256, flops_256)                                 \
    X(FLOPS_512, flops_512)                                 \
    X(FLOPS_TILE, flops_tile)                               \
    X(FP_INSTRUCTIONS, fp_instructions)                     \
    X(FMA_INSTRUCTIONS, fma_instructions)                   \
    X(FMA_OPERATIONS, fma_operations)                       \
    X(VECTOR_INSTRUCTIONS, vector_instructions)             \
    X(VECTOR_ELEMENTS, vector_elements)                     \
    X(DIVIDE_OPERATIONS, divide_operations)                 \
    X(SQRT_OPERATIONS, sqrt_operations)                     \
    X(MINMAX_OPERATIONS, minmax_operations)                 \
    X(COMPARE_OPERATIONS, compare_operations)               \
    X(CONVERT_OPERATIONS, convert_operations)               \
    X(OTHER_FP_OPERATIONS, other_fp_operations)             \
    X(OTHER_VECTOR_INSTRUCTIONS, other_vector_instructions) \
    X(PAUSE_INSTRUCTIONS, pause_instructions)

enum exact_quantity {
#define X(constant, name) EXACT_##constant,
    EXACT_QUANTITIES(X)
#undef X
    EXACT_QUANTITY_COUNT
};

struct exact_counts {
    uint64_t of[EXACT_QUANTITY_COUNT];
};

const char *exact_quantity_name(enum exact_quantity quantity);

// Sixteen bytes with no padding, so that classes are compared and hashed as two words.
struct instruction_class {
    uint8_t operation;
    uint8_t precision;
    uint8_t width;
    uint8_t branch;
    uint8_t scaling; // which of the figures below are per unit, not per execution
    uint8_t flops_per_lane;
    uint16_t lanes;
    uint16_t loads;
    uint16_t stores;
    uint16_t load_bytes;
    uint16_t store_bytes;
};

// Adds the quantities of `executions` runs of one instruction. `units` is what was measured at run
// time over all of them: the active lanes of a masked instruction, or the repeats of a `rep`.
// Arithmetic wraps, so negative amounts subtract. Any bit pattern is a safe class.
void instruction_class_add(const struct instruction_class *class, uint64_t executions,
                           uint64_t units, struct exact_counts *counts);
