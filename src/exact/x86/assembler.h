// Encodes the instructions that the translator inserts. None of them changes the flags, unless its
// name says so. Each writes at `*at` and moves it on. Without `restrict`, the compiler would load
// the cursor again after each byte, which might have changed it.
#pragma once

#include <string.h>

#include "exact/x86/context.h"

typedef uint8_t *code_cursor;

enum {
    PREFIX_CS = 0x2e, // means nothing in 64-bit code, and so serves as padding
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_OPERAND_SIZE = 0x66,
    PREFIX_ADDRESS_SIZE = 0x67,
    REX = 0x40,
    REX_W = 8,
    REX_R = 4,
    REX_X = 2,
    REX_B = 1,
    OPCODE_ESCAPE = 0x0f,
    OPCODE_POP = 0x58,
    OPCODE_PUSH_IMMEDIATE = 0x68,
    OPCODE_JUMP_IF_NOT_ZERO = 0x75,
    OPCODE_GROUP_1 = 0x81,
    OPCODE_GROUP_1_BYTE = 0x83,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d,
    OPCODE_POP_TO_MEMORY = 0x8f,
    OPCODE_MOVE_IMMEDIATE = 0xb8,
    OPCODE_RETURN = 0xc3,
    OPCODE_STORE_IMMEDIATE = 0xc7,
    OPCODE_LOOP = 0xe2,
    OPCODE_JRCXZ = 0xe3,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_JUMP_SHORT = 0xeb,
    OPCODE_GROUP_3 = 0xf7,
    OPCODE_GROUP_5 = 0xff,
    OPCODE_CONDITIONAL = 0x0f80,
    OPCODE_ZERO_EXTEND_BYTE = 0x0fb6,
    OPCODE_ZERO_EXTEND_WORD = 0x0fb7,
    EXTENSION_INC = 0,
    EXTENSION_NOT = 2,
    EXTENSION_JUMP = 4,
    EXTENSION_PUSH = 6,
    EXTENSION_COMPARE = 7,
    MOD_INDIRECT = 0,
    MOD_DISPLACEMENT_8 = 1,
    MOD_DISPLACEMENT_32 = 2,
    MOD_REGISTER = 3,
    RM_SIB = 4,
    RM_RIP = 5,
    NO_REGISTER = -1,
    RIP = -2,
    JUMP_SIZE = 5,
    CONDITIONAL_SIZE = 6,
};

enum operand_size {
    SIZE_32 = 0,
    SIZE_64 = REX_W
};

struct memory {
    int8_t base; // a register, NO_REGISTER or RIP
    int8_t index;
    uint8_t scale_log2;
    bool in_context;      // relative to GS
    int64_t displacement; // for RIP, the address itself
};

static inline struct memory at_register(enum reg base, int32_t displacement)
{
    return (struct memory){(int8_t)base, NO_REGISTER, .displacement = displacement};
}

static inline struct memory at_sum(enum reg base, enum reg index, int32_t displacement)
{
    return (struct memory){(int8_t)base, (int8_t)index, .displacement = displacement};
}

static inline struct memory at_scaled(enum reg index, uint8_t scale_log2)
{
    return (struct memory){NO_REGISTER, (int8_t)index, .scale_log2 = scale_log2};
}

static inline struct memory at_address(uint64_t address)
{
    return (struct memory){RIP, NO_REGISTER, .displacement = (int64_t)address};
}

static inline struct memory in_context(size_t offset)
{
    return (struct memory){NO_REGISTER, NO_REGISTER, 0, true, (int64_t)offset};
}

static inline struct memory in_context_table(size_t offset, enum reg index, uint8_t scale_log2)
{
    return (struct memory){NO_REGISTER, (int8_t)index, scale_log2, true, (int64_t)offset};
}

static inline bool fits_32(int64_t value)
{
    return value == (int32_t)value;
}

// Whether an instruction that starts at `code` can name `address` relative to RIP.
static inline bool is_within_reach(const uint8_t *code, uint64_t address)
{
    enum {
        SLACK = 64
    };
    int64_t distance = (int64_t)(address - (uint64_t)code);
    return fits_32(distance) && fits_32(distance - SLACK);
}

static inline uint8_t modrm(unsigned mod, unsigned reg, unsigned rm)
{
    return (uint8_t)(mod << 6 | (reg & 7) << 3 | (rm & 7));
}

static inline void emit_byte(code_cursor *restrict at, unsigned byte)
{
    *(*at)++ = (uint8_t)byte;
}

static inline void emit_bytes(code_cursor *restrict at, const void *bytes, size_t size)
{
    memcpy(*at, bytes, size);
    *at += size;
}

static inline void emit_32(code_cursor *restrict at, uint32_t value)
{
    emit_bytes(at, &value, sizeof value);
}

// The distance from the end of this field.
static inline void emit_relative(code_cursor *restrict at, const void *target)
{
    emit_32(at, (uint32_t)((uintptr_t)target - (uintptr_t)*at - sizeof(uint32_t)));
}

static inline void emit_opcode(code_cursor *restrict at, unsigned rex, unsigned opcode)
{
    if (rex)
        emit_byte(at, REX | rex);
    if (opcode >> 8)
        emit_byte(at, opcode >> 8);
    emit_byte(at, opcode);
}

// `reg` is a register or the opcode's extension.
__attribute__((always_inline)) static inline void emit_with_memory(code_cursor *restrict at,
                                                                   enum operand_size size,
                                                                   unsigned opcode, unsigned reg,
                                                                   struct memory memory)
{
    if (memory.in_context)
        emit_byte(at, PREFIX_GS);
    emit_opcode(at,
                size | (reg >= R8 ? REX_R : 0) | (memory.index >= R8 ? REX_X : 0) |
                    (memory.base >= R8 ? REX_B : 0),
                opcode);
    if (memory.base == RIP) {
        emit_byte(at, modrm(MOD_INDIRECT, reg, RM_RIP));
        emit_relative(at, (const void *)memory.displacement);
        return;
    }
    bool has_base = memory.base != NO_REGISTER, has_index = memory.index != NO_REGISTER;
    bool is_short = has_base && memory.displacement == (int8_t)memory.displacement;
    unsigned mod = is_short ? MOD_DISPLACEMENT_8 : has_base ? MOD_DISPLACEMENT_32 : MOD_INDIRECT;
    if (has_base && !has_index && (memory.base & 7) != RM_SIB) {
        emit_byte(at, modrm(mod, reg, (unsigned)memory.base));
    } else {
        emit_byte(at, modrm(mod, reg, RM_SIB));
        emit_byte(at, modrm(memory.scale_log2, has_index ? (unsigned)memory.index : RSP,
                            has_base ? (unsigned)memory.base : RBP));
    }
    if (is_short)
        emit_byte(at, (unsigned)memory.displacement);
    else
        emit_32(at, (uint32_t)memory.displacement);
}

static inline void emit_with_register(code_cursor *restrict at, enum operand_size size,
                                      unsigned opcode, unsigned reg, enum reg rm)
{
    emit_opcode(at, size | (reg >= R8 ? REX_R : 0) | (rm >= R8 ? REX_B : 0), opcode);
    emit_byte(at, modrm(MOD_REGISTER, reg, rm));
}

static inline void emit_load(code_cursor *restrict at, enum reg to, struct memory from)
{
    emit_with_memory(at, SIZE_64, OPCODE_LOAD, to, from);
}

static inline void emit_store(code_cursor *restrict at, struct memory to, enum reg from)
{
    emit_with_memory(at, SIZE_64, OPCODE_STORE, from, to);
}

static inline void emit_store_32(code_cursor *restrict at, struct memory to, uint32_t value)
{
    emit_with_memory(at, SIZE_32, OPCODE_STORE_IMMEDIATE, 0, to);
    emit_32(at, value);
}

static inline void emit_lea(code_cursor *restrict at, enum reg to, struct memory from)
{
    emit_with_memory(at, SIZE_64, OPCODE_LEA, to, from);
}

static inline void emit_not(code_cursor *restrict at, enum reg reg)
{
    emit_with_register(at, SIZE_64, OPCODE_GROUP_3, EXTENSION_NOT, reg);
}

static inline void emit_move_immediate(code_cursor *restrict at, enum reg to, uint64_t value)
{
    emit_opcode(at, REX_W | (to >= R8 ? REX_B : 0), OPCODE_MOVE_IMMEDIATE + (to & 7));
    emit_bytes(at, &value, sizeof value);
}

// Leaves the other 48 bits of `to` as they are.
static inline void emit_move_low_word(code_cursor *restrict at, enum reg to, enum reg from)
{
    emit_byte(at, PREFIX_OPERAND_SIZE);
    emit_with_register(at, SIZE_32, OPCODE_LOAD, to, from);
}

static inline void emit_increment_changing_flags(code_cursor *restrict at, struct memory memory)
{
    emit_with_memory(at, SIZE_64, OPCODE_GROUP_5, EXTENSION_INC, memory);
}

static inline void emit_test_zero_changing_flags(code_cursor *restrict at, struct memory memory)
{
    emit_with_memory(at, SIZE_64, OPCODE_GROUP_1_BYTE, EXTENSION_COMPARE, memory);
    emit_byte(at, 0);
}

static inline void emit_push(code_cursor *restrict at, struct memory from)
{
    emit_with_memory(at, SIZE_32, OPCODE_GROUP_5, EXTENSION_PUSH, from);
}

static inline void emit_push_immediate(code_cursor *restrict at, int32_t value)
{
    emit_byte(at, OPCODE_PUSH_IMMEDIATE);
    emit_32(at, (uint32_t)value);
}

static inline void emit_pop(code_cursor *restrict at, enum reg to)
{
    emit_opcode(at, to >= R8 ? REX_B : 0, OPCODE_POP + (to & 7));
}

static inline void emit_jump(code_cursor *restrict at, const void *target)
{
    emit_byte(at, OPCODE_JUMP);
    emit_relative(at, target);
}

static inline void emit_jump_through(code_cursor *restrict at, struct memory memory)
{
    emit_with_memory(at, SIZE_32, OPCODE_GROUP_5, EXTENSION_JUMP, memory);
}

static inline void emit_conditional(code_cursor *restrict at, unsigned condition,
                                    const void *target)
{
    emit_opcode(at, 0, OPCODE_CONDITIONAL + condition);
    emit_relative(at, target);
}

// A short branch, whose target is set by `aim_short`.
static inline uint8_t *emit_short(code_cursor *restrict at, unsigned opcode)
{
    emit_byte(at, opcode);
    emit_byte(at, 0);
    return *at;
}

static inline void aim_short(uint8_t *end_of_branch, const uint8_t *target)
{
    end_of_branch[-1] = (uint8_t)(target - end_of_branch);
}
