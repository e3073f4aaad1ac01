// Most instructions are copied byte for byte. One that is relative to RIP gets a new displacement
// or, if its operand is too far from the code cache, a borrowed base register. One whose work
// varies is preceded by code that adds its repeats or, where lanes.h cannot, its active lanes to a
// counter. Code that may be rewritten is preceded by a comparison with the bytes that were
// translated. The program's flags may be live at any of these places, so the added code does its
// sums with `lea` and its tests with `jrcxz`.
#include "exact/x86/copy.h"

#include "base/macros.h"
#include "exact/code/counters.h"
#include "exact/code/tracking.h"
#include "exact/x86/counting.h"
#include "exact/x86/decoder.h"
#include "exact/x86/lanes.h"

// Borrowed here; RCX is the one register that can be tested without changing the flags.
#define SUM R11
enum {
    BOTH = 1U << RCX | 1U << SUM
};

uint64_t copy_operand_address(struct position position)
{
    struct instruction instruction = position_instruction(position);
    int32_t displacement;
    memcpy(&displacement, position_bytes(position) + instruction.modrm_offset + 1,
           sizeof displacement);
    return position_address(position) + instruction.length + (uint64_t)(int64_t)displacement;
}

static bool is_far(const struct builder *builder)
{
    return position_instruction(builder->position).rip_relative &&
           !is_within_reach(builder->at, copy_operand_address(builder->position));
}

// The operand is out of reach, so a register that the instruction does not use points to it.
static void copy_far(struct builder *builder)
{
    struct instruction instruction = position_instruction(builder->position);
    struct instruction_details details = decoder_details(builder->position);
    unsigned candidates = (0xffU & ~(1U << RM_SIB)) << (details.extended_base ? R8 : 0);
    enum reg base = 31 - __builtin_clz(candidates & ~details.used_registers & ~builder->spilled);
    builder_spill(builder, 1U << base);
    emit_move_immediate(&builder->at, base, copy_operand_address(builder->position));
    code_cursor operand = builder->at + instruction.modrm_offset;
    emit_bytes(&builder->at, position_bytes(builder->position), instruction.length);
    emit_byte(&operand, modrm(MOD_DISPLACEMENT_32, *operand >> 3, base));
    emit_32(&operand, 0);
    builder_advance(builder);
    builder_add_point(builder, RECOVERY_BEFORE);
    builder_restore(builder, 1U << base);
}

static void copy_near(struct builder *builder)
{
    struct instruction instruction = position_instruction(builder->position);
    code_cursor field = builder->at + instruction.modrm_offset + 1;
    emit_bytes(&builder->at, position_bytes(builder->position), instruction.length);
    if (instruction.rip_relative)
        emit_32(&field,
                (uint32_t)(copy_operand_address(builder->position) - (uint64_t)builder->at));
}

// Adds RCX to the counter, or subtracts it.
static void add_repeats(struct builder *builder, uint32_t counter, bool subtract)
{
    builder_spill(builder, 1U << SUM);
    emit_load(&builder->at, SUM, counter_memory(counter));
    if (subtract)
        emit_not(&builder->at, SUM);
    emit_lea(&builder->at, SUM, at_sum(SUM, RCX, 0));
    if (subtract)
        emit_not(&builder->at, SUM);
    emit_store(&builder->at, counter_memory(counter), SUM);
}

// A comparing string instruction can stop early; what it leaves in RCX is taken back.
static void copy_repeated(struct builder *builder, uint32_t counter)
{
    bool may_stop_early = !position_instruction(builder->position).stores;
    add_repeats(builder, counter, false);
    builder_add_point(builder, RECOVERY_REPEATS_ADDED);
    builder_restore(builder, 1U << SUM);
    copy_near(builder);
    if (may_stop_early) {
        builder_add_point(builder, RECOVERY_REPEATS_LEFT);
        add_repeats(builder, counter, true);
    }
    builder_advance(builder);
    builder_add_point(builder, RECOVERY_BEFORE);
    builder_restore(builder, 1U << SUM);
}

// Adds the active lanes among the eight that start at bit 8 * `byte` of RCX.
static void add_mask_byte(struct builder *builder, unsigned byte, unsigned lanes)
{
    enum {
        CH = 5,
        TABLE_SIZE = 256
    };
    code_cursor *at = &builder->at;
    if (byte > 1) {
        // The mask is taken apart in memory, which needs no shift and so spares the flags.
        const size_t slot = offsetof(struct context, mask);
        emit_store(at, in_context(slot), RCX);
        emit_with_memory(at, SIZE_32, OPCODE_ZERO_EXTEND_BYTE, RCX, in_context(slot + byte));
    } else {
        emit_with_register(at, SIZE_32, OPCODE_ZERO_EXTEND_BYTE, RCX, byte ? CH : RCX);
    }
    size_t table =
        offsetof(struct context, set_bits) + (size_t)__builtin_ctz(MIN_OF(lanes, 8)) * TABLE_SIZE;
    emit_with_memory(at, SIZE_32, OPCODE_ZERO_EXTEND_BYTE, RCX, in_context_table(table, RCX, 0));
    emit_lea(at, SUM, at_sum(SUM, RCX, 0));
}

static void add_lanes(struct builder *builder, uint32_t counter, struct instruction_details details)
{
    builder_spill(builder, BOTH);
    emit_load(&builder->at, SUM, counter_memory(counter));
    emit_store(&builder->at, in_context(offsetof(struct context, units_before)), SUM);
    for (unsigned byte = 0; byte * 8 < details.units.lanes; byte++) {
        lanes_load_mask(builder, details.units, details.legacy_encoding, RCX);
        add_mask_byte(builder, byte, details.units.lanes);
    }
    builder_add_point(builder, RECOVERY_UNITS_ADDED);
    emit_store(&builder->at, counter_memory(counter), SUM);
    builder_restore(builder, BOTH);
}

void copy_instruction(struct builder *builder, enum recovery_kind before)
{
    struct instruction instruction = position_instruction(builder->position);
    bool is_simple = !instruction.has_units && !is_far(builder);
    builder_add_point(builder, is_simple && before == RECOVERY_BEFORE ? RECOVERY_COPIES : before);
    if (instruction.has_units && !lanes_hold(builder)) {
        struct instruction_details details = decoder_details(builder->position);
        uint32_t counter = counters_of_units(position_number(builder->position), tracking_is_on());
        count_prepare(builder, counter, before);
        if (details.units.source == UNITS_REPEATS) {
            copy_repeated(builder, counter);
            return;
        }
        add_lanes(builder, counter, details);
    }
    if (is_far(builder)) {
        copy_far(builder);
        return;
    }
    copy_near(builder);
    builder_advance(builder);
}

void copy_unchanged(struct builder *builder, unsigned most)
{
    struct position *position = &builder->position;
    const struct instruction *first = &position->superblock->instructions[position->ordinal];
    // The last of a superblock is left to builder_advance, which finds the superblock that follows.
    unsigned count = 0, size = 0;
    for (; count < most && position->ordinal + count + 1 < position->superblock->count;
         size += first[count++].length) {
        struct instruction instruction = first[count];
        if (instruction.kind != INSTRUCTION_PLAIN || instruction.rip_relative ||
            instruction.has_units || instruction.has_checks)
            break;
    }
    if (!count)
        return;
    builder_add_point(builder, RECOVERY_COPIES);
    emit_bytes(&builder->at, position_bytes(*position), size);
    position->ordinal += count;
    position->offset += size;
    builder->ordinal += count;
}

// Sets RCX to zero if the bytes are as expected.
static void compare_piece(struct builder *builder, size_t offset, size_t size)
{
    static const uint16_t loads[] = {[1] = OPCODE_ZERO_EXTEND_BYTE,
                                     [2] = OPCODE_ZERO_EXTEND_WORD,
                                     [4] = OPCODE_LOAD,
                                     [8] = OPCODE_LOAD};
    uint64_t address = position_address(builder->position) + offset;
    uint64_t expected = 0;
    memcpy(&expected, position_bytes(builder->position) + offset, size);
    struct memory piece = at_address(address);
    if (!is_within_reach(builder->at, address)) {
        emit_move_immediate(&builder->at, RCX, address);
        piece = at_register(RCX, 0);
    }
    emit_with_memory(&builder->at, size == 8 ? SIZE_64 : SIZE_32, loads[size], RCX, piece);
    if (size == 8) {
        emit_move_immediate(&builder->at, SUM, -expected);
        emit_lea(&builder->at, RCX, at_sum(RCX, SUM, 0));
    } else {
        emit_with_memory(&builder->at, SIZE_32, OPCODE_LEA, RCX,
                         at_register(RCX, (int32_t)-expected));
    }
}

// The loads are aligned, since the program may have set the alignment-check flag.
void copy_guard(struct builder *builder, size_t size)
{
    const uint8_t *stale = NULL;
    builder_add_point(builder, RECOVERY_BEFORE);
    builder_spill(builder, size >= sizeof(uint64_t) ? BOTH : 1U << RCX);
    for (size_t offset = 0, piece; offset < size; offset += piece) {
        uint64_t address = position_address(builder->position) + offset;
        for (piece = sizeof(uint64_t); address % piece || piece > size - offset;)
            piece /= 2;
        compare_piece(builder, offset, piece);
        uint8_t *same = emit_short(&builder->at, OPCODE_JRCXZ);
        if (stale)
            emit_jump(&builder->at, stale);
        else
            stale = builder_exit(builder, ALWAYS, EXIT_STALE, 0, FROM_ANYWHERE)->stub;
        aim_short(same, builder->at);
    }
    builder_restore(builder, BOTH);
}
