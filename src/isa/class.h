// What one instruction does, and the exact quantities that follow from it.
#pragma once

#include <stdbool.h>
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
    X(TAKEN_BRANCHES, taken_branches)                       \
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
    X(VECTOR_INSTRUCTIONS_DP, vector_instructions_dp)       \
    X(VECTOR_INSTRUCTIONS_SP, vector_instructions_sp)       \
    X(VECTOR_ELEMENTS, vector_elements)                     \
    X(ADD_OPERATIONS, add_operations)                       \
    X(MULTIPLY_OPERATIONS, multiply_operations)             \
    X(DIVIDE_OPERATIONS, divide_operations)                 \
    X(SQRT_OPERATIONS, sqrt_operations)                     \
    X(MINMAX_OPERATIONS, minmax_operations)                 \
    X(COMPARE_OPERATIONS, compare_operations)               \
    X(CONVERT_OPERATIONS, convert_operations)               \
    X(APPROXIMATE_OPERATIONS, approximate_operations)       \
    X(TRANSCENDENTAL_OPERATIONS, transcendental_operations) \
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
// AMX tiles are assumed to have their largest shape, so a count that includes them is an estimate.
bool exact_count_is_estimate(const struct exact_counts *counts, enum exact_quantity quantity);

enum class_operation {
    OPERATION_NONE, // integer work, moves, shuffles, logic and changes of sign
    // These five make FLOPs.
    OPERATION_ADD, // and subtract
    OPERATION_MULTIPLY,
    OPERATION_MULTIPLY_ADD, // fused forms, and dot and complex products
    OPERATION_DIVIDE,
    OPERATION_SQRT,
    // These are counted apart, one for each active lane.
    OPERATION_MINMAX,
    OPERATION_COMPARE,
    OPERATION_CONVERT,
    OPERATION_APPROXIMATE,    // estimates of a reciprocal, reciprocal root or power of two
    OPERATION_TRANSCENDENTAL, // x87's trigonometry, logarithms and exponential
    OPERATION_OTHER_FP,       // rounding, scaling, remainders, taking a number apart
    OPERATION_PAUSE,
    OPERATION_OWN, // any instruction of fathom's libraries; it counts as nothing
};

enum class_precision {
    PRECISION_NONE,
    PRECISION_DOUBLE,
    PRECISION_SINGLE,
    PRECISION_HALF,
    PRECISION_BF16,
    PRECISION_X87,
};

enum class_width {
    WIDTH_SCALAR,
    WIDTH_128, // and the 64 bits of MMX and 3DNow!
    WIDTH_256,
    WIDTH_512,
    WIDTH_TILE,
};

enum class_branch {
    BRANCH_ANY = 1 << 0,
    BRANCH_CONDITIONAL = 1 << 1,
    BRANCH_INDIRECT = 1 << 2, // jumps and calls; not returns
    BRANCH_CALL = 1 << 3,
};

// The figures of a class that are per run-time unit, not per execution.
enum class_scaling {
    SCALES_WORK = 1 << 0,     // lanes, flops and fused
    SCALES_BYTES = 1 << 1,    // load_bytes and store_bytes
    SCALES_ACCESSES = 1 << 2, // loads and stores
};

// Sixteen bytes with no padding, so that classes are compared and hashed as two words.
struct instruction_class {
    uint8_t operation;
    uint8_t precision; // of the FLOPs
    uint8_t width;
    uint8_t branch;
    uint8_t scaling;
    uint8_t lanes; // floating-point elements that it works on
    uint8_t loads;
    uint8_t stores;
    uint16_t flops;
    uint16_t fused; // multiply-adds; each is two of `flops`
    uint16_t load_bytes;
    uint16_t store_bytes;
};

// Adds the quantities of `executions` runs of one instruction. `units` is what was measured at run
// time over all of them: the active lanes of a masked instruction, the repeats of a `rep`, or how
// often a conditional branch was taken. Arithmetic wraps, so negative amounts subtract. Any bit
// pattern is a safe class.
void instruction_class_add(const struct instruction_class *class, uint64_t executions,
                           uint64_t units, struct exact_counts *counts);
