#include "exact/x86/checks.h"

#include "exact/code/hot_paths.h"
#include "exact/code/recording.h"
#include "exact/x86/copy.h"
#include "exact/x86/decoder.h"

enum {
    WORD = sizeof(uint64_t),
    OPCODE_COMPARE = 0x3b,
    OPCODE_LOAD_FROM_ADDRESS = 0xa1, // into RAX
};

// Places on the stack are distances from where its pointer was at the start of the path.
struct open_call {
    struct instruction *instruction;
    uint64_t return_address;
    int64_t place;
    bool is_intact;
};

struct planner {
    int64_t stack;
    unsigned depth;
    // The last instruction that overwrote the flags, and what can still be checked before it.
    struct position free_flags;
    int64_t stack_at_free_flags;
    bool can_check_stack;
    bool can_check_address;
    const struct early_check **end; // of the list
};

static struct open_call calls[RECORDING_MOST_INSTRUCTIONS];

static struct instruction *instruction_at(struct position position)
{
    return &position.superblock->instructions[position.ordinal];
}

static uint64_t expected_at(struct position position)
{
    return position_address(position_next(position));
}

static void check_early(struct planner *planner, struct position position, bool is_on_stack,
                        int64_t place)
{
    struct early_check *check = heap_allocate(&cache_heap, sizeof *check);
    *check = (struct early_check){NULL, position_number(planner->free_flags), is_on_stack, place,
                                  expected_at(position)};
    *planner->end = check;
    planner->end = &check->next;
    instruction_at(planner->free_flags)->has_checks = true;
    instruction_at(position)->is_checked = true;
}

// A store below `end` on the stack spares the return addresses from there up.
static void note_store(struct planner *planner, int64_t end)
{
    for (unsigned i = 0; i < planner->depth; i++)
        calls[i].is_intact &= calls[i].place >= end;
    planner->can_check_stack = false;
}

static void pass_plain(struct planner *planner, struct position position)
{
    struct stack_use use = decoder_stack_use(position);
    if (use.is_unknown || (position_instruction(position).stores && !use.stores_only_there))
        note_store(planner, INT64_MAX);
    else if (position_instruction(position).stores)
        note_store(planner, planner->stack + use.store_end);
    planner->can_check_address &= use.keeps_order;
    planner->stack += use.change;
}

static void pass_call(struct planner *planner, struct position position)
{
    note_store(planner, planner->stack);
    planner->stack -= WORD;
    calls[planner->depth++] = (struct open_call){
        instruction_at(position), position_address(position) + instruction_at(position)->length,
        planner->stack, true};
}

static void pass_return(struct planner *planner, struct position position)
{
    const struct open_call *call = &calls[--planner->depth];
    call->instruction->is_inlined = true;
    if (call->is_intact && call->place == planner->stack &&
        call->return_address == expected_at(position))
        instruction_at(position)->is_checked = true;
    else if (planner->can_check_stack && fits_32(planner->stack - planner->stack_at_free_flags))
        check_early(planner, position, true, planner->stack - planner->stack_at_free_flags);
    planner->stack += WORD;
}

static bool has_fixed_address(struct position position)
{
    struct instruction instruction = position_instruction(position);
    bool is_fixed = instruction.rip_relative;
    for (unsigned i = 0; i < instruction.modrm_offset; i++)
        is_fixed &= position_bytes(position)[i] != PREFIX_FS;
    return is_fixed;
}

static void pass_indirect(struct planner *planner, struct position position)
{
    if (planner->can_check_address && has_fixed_address(position))
        check_early(planner, position, false, (int64_t)copy_operand_address(position));
    else
        planner->can_check_address = false;
}

static unsigned count_expected(struct position position)
{
    unsigned count = 0;
    for (const struct superblock *copy = position.superblock; copy->path;
         copy = copy->next.superblock)
        count += instruction_is_expected(copy->instructions[copy->count - 1]);
    return count;
}

const struct early_check *checks_plan(struct position position, bool may_be_early)
{
    const struct early_check *first = NULL;
    struct planner planner = {.end = &first};
    for (unsigned left = count_expected(position); left; position = position_next(position)) {
        struct instruction instruction = position_instruction(position);
        if (may_be_early && instruction.overwrites_flags && !instruction.needs_carry) {
            planner.free_flags = position;
            planner.stack_at_free_flags = planner.stack;
            planner.can_check_stack = planner.can_check_address = true;
        }
        if (instruction.kind == INSTRUCTION_PLAIN)
            pass_plain(&planner, position);
        else if (instruction.kind == INSTRUCTION_EXPECTED_RETURN)
            pass_return(&planner, position);
        else if (instruction_is_expected(instruction))
            pass_indirect(&planner, position);
        if (instruction_is_call(instruction))
            pass_call(&planner, position);
        left -= instruction_is_expected(instruction);
    }
    return first;
}

static void compare(struct builder *builder, const struct early_check *check)
{
    code_cursor *at = &builder->at;
    if (check->is_on_stack && fits_32((int64_t)check->expected)) {
        emit_with_memory(at, SIZE_64, OPCODE_GROUP_1, EXTENSION_COMPARE,
                         at_register(RSP, (int32_t)check->place));
        emit_32(at, (uint32_t)check->expected);
        return;
    }
    builder_spill(builder, 1U << RAX);
    if (check->is_on_stack) {
        emit_load(at, RAX, at_register(RSP, (int32_t)check->place));
    } else {
        emit_opcode(at, REX_W, OPCODE_LOAD_FROM_ADDRESS);
        emit_bytes(at, &check->place, sizeof check->place);
    }
    emit_with_memory(at, SIZE_64, OPCODE_COMPARE, RAX,
                     at_address((uint64_t)arena_add_constant(builder->arena, check->expected)));
}

void checks_write(struct builder *builder)
{
    builder_add_point(builder, RECOVERY_CHECKING);
    for (const struct early_check *check = builder->position.superblock->path->checks; check;
         check = check->next) {
        if (check->before != position_number(builder->position))
            continue;
        compare(builder, check);
        builder_exit(builder, IF_NOT_EQUAL, EXIT_CHECK_FAILED, 0, FROM_BEFORE);
    }
    builder_restore(builder, 1U << RAX);
}
