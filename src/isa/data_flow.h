// What a model of the core needs to know of one instruction: the values that it reads and writes,
// the class of unit that it keeps busy, and enough of its arithmetic to follow addresses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/calibration.h"

// Registers are numbered from 0, and sets of them have a bit for each.
enum flow_operand {
    FLOW_STACK_POINTER = 4,
    FLOW_FRAME_POINTER = 5,
    FLOW_FIRST_VECTOR = 16,
    FLOW_FIRST_MASK = 48,
    FLOW_CARRY = 56, // cores rename it apart from the other flags
    FLOW_FLAGS,
    FLOW_REGISTERS,
    FLOW_MEMORY = FLOW_REGISTERS, // what it loads or stores; sets can have this too
    FLOW_CONSTANT,
    FLOW_NONE,
};

#define FLOW_BIT(operand) ((uint64_t)1 << (operand))
// By the calling convention.
#define FLOW_ARGUMENTS (0x3c6 | (uint64_t)0xff << FLOW_FIRST_VECTOR)
#define FLOW_KEPT_BY_CALLS 0xf038

enum flow_control {
    CONTROL_NONE,
    CONTROL_BRANCH,
    CONTROL_JUMP,
    CONTROL_CALL, // or whatever else hands over for a long time: a system call, a repeated string
    CONTROL_RETURN,
};

// Whether a series of such instructions could be regrouped.
enum flow_algebra {
    ALGEBRA_NONE,
    ALGEBRA_COPY, // also conversions and shuffles
    ALGEBRA_COMPARE,
    ALGEBRA_SELECT,
    ALGEBRA_SUM,
    ALGEBRA_PRODUCT,
    ALGEBRA_EXTREME,
    ALGEBRA_BITS,
};

// An integer result, from `first` and `second`. Its width is ignored.
enum flow_formula {
    FORMULA_UNKNOWN,
    FORMULA_COPY,
    FORMULA_ADD,
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_SHIFT_LEFT,
    FORMULA_SHIFT_RIGHT,
    FORMULA_AND,
    FORMULA_ADDRESS,
};

struct flow_memory {
    uint8_t base; // these two may be FLOW_NONE
    uint8_t index;
    uint8_t scale;
    uint8_t bytes;
    bool loads;
    bool stores;
    bool is_vector;       // the data goes to or from a vector register
    int64_t displacement; // the whole address, if that is fixed
};

struct data_flow {
    // It does the first and then the second, between its load and its store. Either may be nothing.
    enum timed_operation operations[2];
    enum timed_width width;
    uint8_t element_bits;
    bool is_floating_point;
    bool is_unmodelled; // x87 and tiles
    bool can_fuse;      // with a branch that follows, into one slot

    uint64_t reads;  // without those of the address
    uint64_t merges; // of those, what is read only for the part of the result that is not written
    uint64_t writes;
    struct flow_memory memory;
    int8_t stack_change; // of a push or a pop, which keeps nothing waiting

    enum flow_algebra algebra;
    uint64_t terms; // the operands that a series can pass through: not a subtrahend, nor a factor
                    // of an FMA
    uint8_t divisor;

    enum flow_formula formula;
    uint8_t first;
    uint8_t second;
    int64_t constant;

    enum flow_control control;
    uint64_t target; // 0 if it is indirect
};

// `machine` is ELF's number for the instruction set. False if this build cannot decode the bytes.
bool data_flow_decode(unsigned machine, const uint8_t *code, size_t size, uint64_t address,
                      struct data_flow *flow);
