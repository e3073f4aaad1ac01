// The code at the start of a function changes the flags, which no function takes from its caller.
#include "exact/x86/allocation_hooks.h"

#include "exact/objects/allocations.h"

enum {
    OPCODE_ADD = 0x03,
    OPCODE_MULTIPLY_IMMEDIATE = 0x69,
    OPCODE_GROUP_1_OF_BYTES = 0x80,
    OPCODE_SHIFT = 0xc1,
    OPCODE_MULTIPLY = 0x0faf,
    OPCODE_HIGHEST_BIT = 0x0fbd,
    EXTENSION_DEC = 1,
    EXTENSION_OR = 1,
    EXTENSION_SHIFT_RIGHT = 5,
};

static void begin(struct builder *builder)
{
    builder_add_point(builder, RECOVERY_BEFORE);
    builder_spill(builder, 1U << RCX);
}

static void check_filter(struct builder *builder)
{
    code_cursor *at = &builder->at;
    const void *filter = arena_add_constant(builder->arena, (uint64_t)heap_blocks.filter);
    begin(builder);
    emit_with_register(at, SIZE_32, OPCODE_MULTIPLY_IMMEDIATE, RCX, FIRST_ARGUMENT);
    emit_32(at, BLOCK_FILTER_FACTOR);
    emit_with_register(at, SIZE_32, OPCODE_SHIFT, EXTENSION_SHIFT_RIGHT, RCX);
    emit_byte(at, 32 - BLOCK_FILTER_BITS);
    emit_with_memory(at, SIZE_64, OPCODE_ADD, RCX, at_address((uint64_t)filter));
    emit_with_memory(at, SIZE_32, OPCODE_GROUP_1_OF_BYTES, EXTENSION_COMPARE, at_register(RCX, 0));
    emit_byte(at, 0);
    builder_restore(builder, 1U << RCX);
    builder_exit(builder, IF_NOT_EQUAL, EXIT_FREEING, 0, FROM_BEFORE);
}

static void count_down(struct builder *builder, enum allocator_kind kind)
{
    code_cursor *at = &builder->at;
    enum reg size = kind == ALLOCATOR_MALLOC           ? FIRST_ARGUMENT
                    : kind == ALLOCATOR_POSIX_MEMALIGN ? THIRD_ARGUMENT
                                                       : SECOND_ARGUMENT;
    begin(builder);
    emit_with_register(at, SIZE_64, OPCODE_LOAD, RCX, size);
    if (kind == ALLOCATOR_CALLOC)
        emit_with_register(at, SIZE_64, OPCODE_MULTIPLY, RCX, FIRST_ARGUMENT);
    emit_with_register(at, SIZE_64, OPCODE_GROUP_1_BYTE, EXTENSION_OR, RCX);
    emit_byte(at, 1);
    emit_with_register(at, SIZE_64, OPCODE_HIGHEST_BIT, RCX, RCX);
    emit_with_memory(at, SIZE_32, OPCODE_GROUP_5, EXTENSION_DEC,
                     in_context_table(offsetof(struct context, allocation_countdowns), RCX, 2));
    builder_restore(builder, 1U << RCX);
    builder_exit(builder, IF_NEGATIVE, EXIT_ALLOCATING, kind, FROM_BEFORE);
}

static void check_return(struct builder *builder)
{
    begin(builder);
    emit_load(&builder->at, RCX, in_context(offsetof(struct context, awaited_slot)));
    uint8_t *awaits_none = emit_short(&builder->at, OPCODE_JRCXZ);
    builder_exit(builder, ALWAYS, EXIT_ALLOCATED, position_address(builder->position), FROM_BEFORE);
    aim_short(awaits_none, builder->at);
    builder_restore(builder, 1U << RCX);
}

void allocation_hooks_write(struct builder *builder)
{
    struct position position = builder->position;
    if (!builder->ordinal && allocations_return_to(position_address(position)))
        check_return(builder);
    enum allocator_kind kind = position.ordinal ? ALLOCATOR_NONE : position.superblock->allocator;
    if (kind == ALLOCATOR_FREE || kind == ALLOCATOR_REALLOC)
        check_filter(builder);
    if (kind && kind != ALLOCATOR_FREE)
        count_down(builder, kind);
}
