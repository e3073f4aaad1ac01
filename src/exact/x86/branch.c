// A direct branch becomes an exit, which leads to the dispatcher until it is linked to its target's
// fragment. A call pushes the original return address and then jumps. A return or an indirect
// branch loads its target into a register, and jumps through the entry of the lookup table that the
// target's low 16 bits select. The fragment there begins by checking that it is the right one, and
// else passes on to the next in a chain, which ends in the dispatcher. None of this code changes
// the flags. return_cache.h has another way for calls and returns.
#include "exact/x86/branch.h"

#include "exact/code/lookup.h"
#include "exact/x86/copy.h"
#include "exact/x86/counting.h"
#include "exact/x86/patch.h"
#include "exact/x86/return_cache.h"

static uint64_t address_after(struct position position)
{
    return position_address(position) + position_instruction(position).length;
}

static const uint8_t *immediate_of(struct position position)
{
    struct instruction instruction = position_instruction(position);
    return position_bytes(position) + instruction.length - instruction.immediate_size;
}

uint64_t branch_target(struct position position)
{
    int32_t distance = (*immediate_of(position) ^ 0x80) - 0x80; // sign-extended
    if (position_instruction(position).immediate_size == sizeof distance)
        memcpy(&distance, immediate_of(position), sizeof distance);
    return address_after(position) + (uint64_t)(int64_t)distance;
}

unsigned branch_condition(struct position position)
{
    return immediate_of(position)[-1] & 0xf;
}

static struct exit *exit_to(struct builder *builder, uint64_t target, uint32_t from)
{
    return builder_exit(builder, ALWAYS, EXIT_BRANCH, target, from);
}

// `loop` and `jrcxz` reach only 127 bytes, so the copy branches to an exit just behind it. When it
// is not taken, a short jump skips that exit.
static struct exit *translate_loop(struct builder *builder)
{
    struct position position = builder->position;
    builder_add_point(builder, RECOVERY_BEFORE);
    // Until it is known which way it went, a signal finds it not yet run.
    builder_spill(builder, 1U << RCX);
    emit_bytes(&builder->at, position_bytes(position), position_instruction(position).length);
    uint8_t *taken = builder->at;
    uint8_t *not_taken = emit_short(&builder->at, OPCODE_JUMP_SHORT);
    aim_short(taken, builder->at);
    struct exit *exit = exit_to(builder, branch_target(position), position_number(position));
    aim_short(not_taken, builder->at);
    builder->spilled = 0;
    return exit;
}

struct exit *branch_conditional(struct builder *builder)
{
    struct position position = builder->position;
    enum instruction_kind kind = position_instruction(position).kind;
    struct exit *exit;
    if (kind == INSTRUCTION_LOOP) {
        exit = translate_loop(builder);
    } else {
        // A series of copied instructions may end in any one instruction that has no effect until
        // it completes.
        builder_add_point(builder, RECOVERY_COPIES);
        bool is_followed = kind == INSTRUCTION_FOLLOWED_CONDITIONAL;
        exit = builder_exit(builder, (int)(branch_condition(position) ^ is_followed), EXIT_BRANCH,
                            is_followed ? address_after(position) : branch_target(position),
                            position_number(position));
    }
    builder_advance(builder);
    builder_add_point(builder, RECOVERY_BEFORE);
    return exit;
}

static bool has_operand_below_stack(struct position position)
{
    const uint8_t *operand = position_bytes(position) + position_instruction(position).modrm_offset;
    unsigned mod = *operand >> 6;
    return mod != MOD_REGISTER && mod != MOD_INDIRECT && (*operand & 7) == RM_SIB &&
           (operand[1] & 7) == RSP && (int8_t)operand[mod == MOD_DISPLACEMENT_8 ? 2 : 5] < 0;
}

// A call of the next instruction only finds out its own address, and never returns. A real call
// that a signal interrupts starts again, by which time the word below the stack has changed.
static bool can_be_real_call(struct position position)
{
    enum instruction_kind kind = position_instruction(position).kind;
    return kind == INSTRUCTION_INDIRECT_CALL || kind == INSTRUCTION_EXPECTED_CALL
               ? !has_operand_below_stack(position)
               : branch_target(position) != address_after(position);
}

static void push_return_address(struct builder *builder, bool is_inlined)
{
    uint64_t address = address_after(builder->position);
    if (!is_inlined && return_cache_is_used(builder) && can_be_real_call(builder->position))
        return_cache_call(builder, address);
    if (fits_32((int64_t)address))
        emit_push_immediate(&builder->at, (int32_t)address);
    else
        emit_push(&builder->at, at_address((uint64_t)arena_add_constant(builder->arena, address)));
}

// Turns `jmp operand` or `call operand` into `mov to, operand`.
static void load_target(struct builder *builder, enum reg to)
{
    struct instruction instruction = position_instruction(builder->position);
    const uint8_t *bytes = position_bytes(builder->position);
    const uint8_t *operand = bytes + instruction.modrm_offset;
    code_cursor *at = &builder->at;
    bool far =
        instruction.rip_relative && !is_within_reach(*at, copy_operand_address(builder->position));
    if (far)
        emit_move_immediate(at, to, copy_operand_address(builder->position));
    unsigned rex = 0;
    for (const uint8_t *prefix = bytes; prefix < operand - 1; prefix++) {
        rex = (*prefix & 0xf0) == REX ? *prefix & (REX_X | REX_B) : 0;
        if (*prefix == PREFIX_FS || *prefix == PREFIX_ADDRESS_SIZE)
            emit_byte(at, *prefix);
    }
    if (far) {
        emit_load(at, to, at_register(to, 0));
    } else if (instruction.rip_relative) {
        emit_load(at, to, at_address(copy_operand_address(builder->position)));
    } else {
        emit_opcode(at, REX_W | (to >= R8 ? REX_R : 0) | rex, OPCODE_LOAD);
        emit_byte(at, modrm(*operand >> 6, to, *operand));
        emit_bytes(at, operand + 1, instruction.length - instruction.modrm_offset - 1U);
    }
}

// Sets LOOKUP_SCRATCH, which may be `from` only if the sum needs no second register.
static void add_constant(struct builder *builder, enum reg from, int64_t addend)
{
    if (fits_32(addend)) {
        emit_lea(&builder->at, LOOKUP_SCRATCH, at_register(from, (int32_t)addend));
    } else {
        emit_move_immediate(&builder->at, LOOKUP_SCRATCH, (uint64_t)addend);
        emit_lea(&builder->at, LOOKUP_SCRATCH, at_sum(from, LOOKUP_SCRATCH, 0));
    }
}

// The register that an indirect jump or call takes its target from, or NO_REGISTER.
static int target_register(struct position position)
{
    struct instruction instruction = position_instruction(position);
    const uint8_t *operand = position_bytes(position) + instruction.modrm_offset;
    if (instruction_is_return(instruction) || *operand >> 6 != MOD_REGISTER)
        return NO_REGISTER;
    bool is_extended =
        instruction.modrm_offset > 1 && (operand[-2] & (0xf0 | REX_B)) == (REX | REX_B);
    return (*operand & 7) + (is_extended ? R8 : 0);
}

// Leaves the fragment unless the branch is about to go to the instruction that follows on the path.
static void check_expected_target(struct builder *builder)
{
    struct position position = builder->position;
    int64_t addend = -(int64_t)position_address(position_next(position));
    int target = target_register(position);
    builder_add_point(builder, RECOVERY_BEFORE);
    builder_spill(builder, 1U << LOOKUP_SCRATCH);
    if (target == NO_REGISTER || target == LOOKUP_SCRATCH) {
        target = fits_32(addend) ? LOOKUP_SCRATCH : LOOKUP_TARGET;
        builder_spill(builder, 1U << target);
        if (instruction_is_return(position_instruction(position)))
            emit_load(&builder->at, target, at_register(RSP, 0));
        else
            load_target(builder, target);
    }
    add_constant(builder, target, addend);
    uint8_t *as_expected = emit_short(&builder->at, OPCODE_JRCXZ);
    unsigned spilled = builder->spilled;
    builder_restore(builder, LOOKUP_REGISTERS);
    builder_exit(builder, ALWAYS, EXIT_MISPREDICTION, 0, FROM_MISPREDICTION);
    aim_short(as_expected, builder->at);
    builder->spilled = spilled;
    builder_add_point(builder, RECOVERY_BEFORE);
    builder_restore(builder, LOOKUP_REGISTERS);
}

void branch_follow(struct builder *builder)
{
    struct instruction instruction = position_instruction(builder->position);
    if (!instruction_is_followed(instruction))
        check_expected_target(builder);
    if (instruction_is_call(instruction)) {
        builder_add_point(builder, RECOVERY_COPIES);
        push_return_address(builder, instruction.is_inlined);
    } else if (instruction_is_return(instruction)) {
        builder_add_point(builder, RECOVERY_COPIES);
        emit_lea(&builder->at, RSP, at_register(RSP, sizeof(uint64_t)));
    }
    builder_advance(builder);
    builder_add_point(builder, RECOVERY_BEFORE);
}

static void pop_target(struct builder *builder)
{
    uint16_t released;
    if (!position_instruction(builder->position).immediate_size) {
        emit_pop(&builder->at, LOOKUP_TARGET);
        return;
    }
    memcpy(&released, immediate_of(builder->position), sizeof released);
    emit_load(&builder->at, LOOKUP_TARGET, at_register(RSP, 0));
    emit_lea(&builder->at, RSP, at_register(RSP, (int32_t)sizeof(uint64_t) + released));
}

// Does all that the indirect branch does, except that its target ends up in LOOKUP_TARGET.
static void take_target(struct builder *builder)
{
    struct instruction instruction = position_instruction(builder->position);
    builder_spill(builder, LOOKUP_REGISTERS);
    if (instruction_is_return(instruction))
        pop_target(builder);
    else
        load_target(builder, LOOKUP_TARGET);
    if (instruction_is_call(instruction))
        push_return_address(builder, false);
}

// Each indirect branch has its own jump, so that the CPU predicts it apart from the others.
static void look_up_target(struct builder *builder, uint32_t counter)
{
    struct instruction instruction = position_instruction(builder->position);
    builder_add_point(builder, RECOVERY_IN_LOOKUP);
    if (builder->uncounted)
        count_through_scratch(builder, counter);
    if (builder->is_recording) {
        builder_exit(builder, ALWAYS, EXIT_RECORDED_LOOKUP, 0, FROM_LOOKUP);
        return;
    }
    if (instruction.kind == INSTRUCTION_RETURN && return_cache_is_used(builder) &&
        !instruction.immediate_size) {
        return_cache_return(builder);
        return;
    }
    // The table is aligned to its size, so the target's low bits complete an entry's address.
    emit_move_immediate(&builder->at, LOOKUP_SCRATCH, lookup_origins[builder->variant]);
    emit_move_low_word(&builder->at, LOOKUP_SCRATCH, LOOKUP_TARGET);
    emit_jump_through(&builder->at, at_scaled(LOOKUP_SCRATCH, 3));
}

// Until the branch is made, the thread is still on its path, and there is no edge to count.
void branch_after_misprediction(struct builder *builder, uint32_t counter)
{
    builder_add_point(builder, RECOVERY_BEFORE);
    take_target(builder);
    builder->uncounted = 1;
    look_up_target(builder, counter);
}

void branch_end_superblock(struct builder *builder, uint32_t counter)
{
    struct position position = builder->position;
    enum instruction_kind kind = position_instruction(position).kind;
    builder_add_point(builder, RECOVERY_BEFORE);
    switch (kind) {
    case INSTRUCTION_CALL:
        push_return_address(builder, false);
        builder_add_point(builder, RECOVERY_PUSHED);
        exit_to(builder, branch_target(position), FROM_ANYWHERE);
        break;
    case INSTRUCTION_JUMP:
        exit_to(builder, branch_target(position), FROM_ANYWHERE);
        break;
    case INSTRUCTION_SYSCALL:
        builder_exit(builder, ALWAYS, EXIT_SYSCALL, address_after(position),
                     position_number(position));
        // The dispatcher comes back here after a harmless call.
        builder_advance(builder);
        builder_add_point(builder, RECOVERY_BEFORE);
        exit_to(builder, address_after(position), FROM_ANYWHERE);
        break;
    case INSTRUCTION_TRAP:
    case INSTRUCTION_BREAKPOINT:
        copy_instruction(builder, RECOVERY_BEFORE);
        builder_add_point(builder, RECOVERY_BEFORE);
        exit_to(builder, address_after(position), FROM_ANYWHERE);
        break;
    case INSTRUCTION_ONWARD:
        exit_to(builder, position_address(position), FROM_ANYWHERE);
        break;
    default:
        take_target(builder);
        look_up_target(builder, counter);
    }
}

// Goes on through `*otherwise` if the target is another. Gives the branch that decides.
static uint8_t *check_target(struct builder *builder, const uint64_t *otherwise, bool is_return)
{
    code_cursor *at = &builder->at;
    bool by_loop = patch_checks_by_loop();
    builder->spilled = LOOKUP_REGISTERS;
    builder_add_point(builder, is_return ? RECOVERY_RETURNED : RECOVERY_IN_LOOKUP);
    if (by_loop)
        emit_jump_through(at, at_address((uint64_t)otherwise));
    builder->entry = (uint8_t)(*at - builder->code);
    if (is_return)
        emit_store(at, at_register(RSP, -(int32_t)sizeof(uint64_t)), LOOKUP_TARGET);

    add_constant(builder, LOOKUP_TARGET, (int64_t)(by_loop - position_address(builder->position)));
    uint8_t *check = *at;
    uint8_t *check_end = emit_short(at, by_loop ? OPCODE_LOOP : OPCODE_JRCXZ);
    if (!by_loop)
        emit_jump_through(at, at_address((uint64_t)otherwise));
    aim_short(check_end, by_loop ? builder->code : *at);
    return check;
}

void branch_check_target(struct builder *builder, struct landing *landing)
{
    landing->next = (uint64_t *)arena_add_constant(builder->arena, 0);
    landing->check = check_target(builder, landing->next, false);
}

void branch_check_return(struct builder *builder)
{
    uint64_t otherwise = (uint64_t)context_return_by_lookup;
    check_target(builder, arena_add_constant(builder->arena, otherwise), true);
}
