#include "exact/x86/tracing.h"

#include "base/macros.h"
#include "exact/simulation/records.h"
#include "exact/x86/branch.h"
#include "exact/x86/copy.h"
#include "exact/x86/decoder.h"
#include "exact/x86/lanes.h"

enum {
    OPCODE_SET_ON_CONDITION = 0x0f90,
    OPCODE_SIGN_EXTEND_BYTE = 0x0fbe,
    CH = 5,
    BORROWABLE = UINT16_MAX & ~(1U << RSP),
    WORD = sizeof(uint64_t),
};

static struct memory trace_cursor(size_t byte)
{
    return in_context(offsetof(struct context, trace) + byte);
}

// The trace is aligned to twice its size, so it is full when one bit of the cursor is set.
void tracer_begin(struct tracer *tracer, struct builder *builder, bool is_landing)
{
    _Static_assert(TRACE_BYTES == 1 << 15, "that bit is the sign of the cursor's second byte");
    tracer->count = tracer->done = 0;
    tracer->must_trace = is_landing;
    builder_spill(builder, 1U << RCX);
    emit_with_memory(&builder->at, SIZE_32, OPCODE_SIGN_EXTEND_BYTE, RCX, trace_cursor(1));
    emit_with_register(&builder->at, SIZE_32, OPCODE_ZERO_EXTEND_BYTE, RCX, (enum reg)CH);
    uint8_t *has_room = emit_short(&builder->at, OPCODE_JRCXZ);
    builder_exit(builder, ALWAYS, EXIT_TRACE_FULL, 0, FROM_BEFORE);
    aim_short(has_room, builder->at);
}

// Gives the general registers that it uses. What Zydis cannot decode faults, and touches nothing.
static uint16_t plan_instruction(struct planned_instruction *planned, struct position position)
{
    struct decoded decoded;
    *planned = (struct planned_instruction){0};
    if (!decoder_decode_fully(position_bytes(position), position_instruction(position).length,
                              &decoded))
        return 0;
    struct classification found = instruction_classify(&decoded.instruction, decoded.operands);
    planned->access_count = x86_accesses(&decoded, &found.class, planned->accesses);
    planned->units = found.units;
    planned->is_masked = found.class.scaling & SCALES_BYTES;
    planned->legacy_encoding = decoded.instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    return x86_general_registers(&decoded);
}

// The code for any of these borrows registers of its own, or leaves the fragment.
static bool ends_block(const struct builder *builder, struct position position)
{
    struct instruction instruction = position_instruction(position);
    if (instruction.kind != INSTRUCTION_PLAIN || instruction.has_units ||
        !position_instruction(position_next(position)).length)
        return true;
    if (!instruction.rip_relative)
        return false;
    uint64_t operand = copy_operand_address(position);
    return !is_within_reach(builder->at, operand) ||
           !is_within_reach(builder->at + BUILDER_ROOM, operand);
}

static bool leaves_two_registers(unsigned used)
{
    unsigned free = BORROWABLE & ~used;
    return free & (free - 1);
}

static struct traced_access describe_access(const struct planned_instruction *planned,
                                            unsigned operand, uint16_t offset)
{
    const struct x86_access *access = &planned->accesses[operand];
    struct traced_access traced = {
        .offset = offset,
        .size = access->bytes,
        .operand = (uint8_t)operand,
        .flags = (access->reads ? ACCESS_READS : 0) | (access->writes ? ACCESS_WRITES : 0) |
                 (access->streams ? ACCESS_STREAMS : 0) |
                 (access->base == RSP ? ACCESS_ON_STACK : 0),
        .words = 1,
        .lanes = planned->units.lanes,
    };
    if (!planned->is_masked)
        return traced;
    traced.words = 2;
    if (planned->units.source == UNITS_REPEATS) {
        // One that compares stops early, most often long before its limit.
        bool stores = planned->accesses[planned->access_count - 1].writes;
        traced.form = stores ? ACCESS_REPEATED : ACCESS_PLAIN;
        traced.words = stores ? 2 : 1;
    } else if (access->index_bytes) {
        traced.form = ACCESS_GATHERED;
        traced.index_size = access->index_bytes;
        traced.scale = access->scale;
        traced.words += MAX_OF(traced.lanes * access->index_bytes, 16) / WORD;
    } else {
        traced.form = ACCESS_MASKED;
        traced.size /= traced.lanes;
    }
    return traced;
}

static enum block_ending ending_of(struct instruction last)
{
    if (last.kind == INSTRUCTION_CONDITIONAL)
        return BLOCK_BRANCHES;
    return last.kind == INSTRUCTION_INDIRECT_JUMP || last.kind == INSTRUCTION_INDIRECT_CALL
               ? BLOCK_JUMPS_INDIRECTLY
               : BLOCK_FALLS_THROUGH;
}

static const struct traced_block *describe_block(const struct tracer *tracer,
                                                 struct position position, size_t access_count)
{
    struct traced_block *block = records_create_block(position, access_count);
    uint64_t start = position_address(position);
    block->is_plain = true;
    for (unsigned i = 0; i < tracer->count; i++, position = position_next(position)) {
        block->last_offset = (uint16_t)(position_address(position) - start);
        block->ending = (uint8_t)ending_of(position_instruction(position));
        for (unsigned operand = 0; operand < tracer->instructions[i].access_count; operand++) {
            struct traced_access access =
                describe_access(&tracer->instructions[i], operand, block->last_offset);
            block->accesses[block->access_count++] = access;
            block->words += access.words;
            block->more_accesses +=
                access.form == ACCESS_GATHERED
                    ? access.lanes - 1
                    : access.flags & ACCESS_READS && access.flags & ACCESS_WRITES;
            block->is_plain &= access.form == ACCESS_PLAIN && !(access.flags & ACCESS_STREAMS);
        }
    }
    return block;
}

static void plan_block(struct tracer *tracer, const struct builder *builder, unsigned most_bytes)
{
    struct position position = builder->position, last = position;
    unsigned used = 0, bytes = 0;
    size_t access_count = 0;
    tracer->count = tracer->done = 0;
    for (bool has_ended = false; !has_ended; position = position_next(position)) {
        struct planned_instruction *planned = &tracer->instructions[tracer->count];
        unsigned with_it = used | plan_instruction(planned, position);
        if (!leaves_two_registers(with_it))
            break;
        used = with_it;
        last = position;
        access_count += planned->access_count;
        bytes += position_instruction(position).length;
        has_ended = ++tracer->count == TRACER_MOST_INSTRUCTIONS || bytes >= most_bytes ||
                    ends_block(builder, position);
    }
    tracer->cursor = 31 - __builtin_clz(BORROWABLE & ~used);
    tracer->scratch = 31 - __builtin_clz(BORROWABLE & ~used & ~(1U << tracer->cursor));
    bool is_needed = access_count || tracer->must_trace ||
                     ending_of(position_instruction(last)) != BLOCK_FALLS_THROUGH;
    tracer->block = is_needed ? describe_block(tracer, builder->position, access_count) : NULL;
    tracer->must_trace = false;
    tracer->words = 1;
}

static struct memory next_words(struct tracer *tracer, unsigned count)
{
    tracer->words += count;
    return at_register(tracer->cursor, (int32_t)((tracer->words - count) * WORD));
}

// The program's FS base is not to be had cheaply on every CPU. The thread's context stands in for
// it, which keeps the pattern of the accesses, and keeps threads apart.
static void load_address(const struct tracer *tracer, struct builder *builder,
                         const struct x86_access *access)
{
    code_cursor *at = &builder->at;
    enum reg to = tracer->scratch;
    struct memory memory = {
        .base = access->base,
        .index = (int8_t)(access->index_bytes ? NO_REGISTER : access->index),
        .scale_log2 = (uint8_t)__builtin_ctz(access->index_bytes ? 1 : access->scale),
        .displacement = access->displacement,
    };
    if (access->is_relative) {
        emit_move_immediate(at, to, copy_operand_address(builder->position));
    } else if (access->is_thread_local && memory.index == NO_REGISTER &&
               fits_32(memory.displacement)) {
        emit_load(at, to, in_context(CONTEXT_SELF));
        memory.index = (int8_t)to;
        memory.scale_log2 = 0;
        emit_lea(at, to, memory);
    } else if (!fits_32(memory.displacement)) {
        emit_move_immediate(at, to, (uint64_t)memory.displacement);
    } else {
        emit_with_memory(at, access->is_narrow ? SIZE_32 : SIZE_64, OPCODE_LEA, to, memory);
    }
}

static void trace_access(struct tracer *tracer, struct builder *builder,
                         const struct planned_instruction *planned, unsigned operand)
{
    struct traced_access traced = describe_access(planned, operand, 0);
    load_address(tracer, builder, &planned->accesses[operand]);
    emit_store(&builder->at, next_words(tracer, 1), tracer->scratch);
    if (traced.form == ACCESS_REPEATED) {
        emit_store(&builder->at, next_words(tracer, 1), RCX);
    } else if (traced.form != ACCESS_PLAIN) {
        lanes_load_mask(builder, planned->units, planned->legacy_encoding, tracer->scratch);
        emit_store(&builder->at, next_words(tracer, 1), tracer->scratch);
    }
    if (traced.form != ACCESS_GATHERED)
        return;
    unsigned words = traced.words - 2U;
    struct memory to = next_words(tracer, words);
    builder->at +=
        decoder_encode_vector_store(builder->at, tracer->cursor, (int32_t)to.displacement,
                                    (unsigned)planned->accesses[operand].index, words * WORD);
}

static void add_block_to_trace(const struct tracer *tracer, struct builder *builder)
{
    code_cursor *at = &builder->at;
    unsigned borrowed = 1U << tracer->cursor | 1U << tracer->scratch;
    emit_move_immediate(at, tracer->scratch, (uint64_t)tracer->block);
    emit_store(at, at_register(tracer->cursor, 0), tracer->scratch);
    if (tracer->block->ending == BLOCK_BRANCHES)
        emit_with_memory(at, SIZE_32, OPCODE_SET_ON_CONDITION + branch_condition(builder->position),
                         0, at_register(tracer->cursor, TRACE_TAKEN_BYTE));
    emit_lea(at, tracer->cursor, at_register(tracer->cursor, (int32_t)(tracer->words * WORD)));
    emit_store(at, trace_cursor(0), tracer->cursor);
    builder_restore(builder, borrowed);
}

void tracer_before_instruction(struct tracer *tracer, struct builder *builder, unsigned most_bytes)
{
    if (builder->position.superblock->is_own || !position_instruction(builder->position).length)
        return;
    if (!tracer_is_in_block(tracer))
        plan_block(tracer, builder, most_bytes);
    const struct planned_instruction *planned = &tracer->instructions[tracer->done++];
    bool is_first = tracer->done == 1, is_last = tracer->done == tracer->count;
    if (!tracer->block || !(is_first || is_last || planned->access_count))
        return;
    builder_add_point(builder, RECOVERY_BEFORE);
    if (is_first) {
        builder_spill(builder, 1U << tracer->cursor | 1U << tracer->scratch);
        emit_load(&builder->at, tracer->cursor, trace_cursor(0));
    }
    for (unsigned operand = 0; operand < planned->access_count; operand++)
        trace_access(tracer, builder, planned, operand);
    if (is_last)
        add_block_to_trace(tracer, builder);
}
