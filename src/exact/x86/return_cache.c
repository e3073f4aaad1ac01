#include "exact/x86/return_cache.h"

#include "exact/code/retranslation.h"

bool return_cache_is_used(const struct builder *builder)
{
    return builder->variant == VARIANT_PLAIN && !builder->is_recording &&
           retranslation_wants_real_calls();
}

static void write_way_back(struct builder *builder, uint64_t return_address)
{
    unsigned spilled = builder->spilled;
    unsigned uncounted = builder->uncounted;
    builder->spilled = LOOKUP_REGISTERS;
    builder->uncounted = 0;
    builder_add_point(builder, RECOVERY_RETURNED);
    builder_exit(builder, ALWAYS, EXIT_RETURN, return_address, FROM_RETURN);
    builder->spilled = spilled;
    builder->uncounted = uncounted;
}

void return_cache_call(struct builder *builder, uint64_t return_address)
{
    builder_add_point(builder, RECOVERY_BEFORE);
    emit_byte(&builder->at, OPCODE_CALL);
    code_cursor distance = builder->at;
    emit_32(&builder->at, 0);
    write_way_back(builder, return_address);
    emit_relative(&distance, builder->at);
    builder_add_point(builder, RECOVERY_PUSHED);
    size_t entry = offsetof(struct context, return_cache) +
                   return_address % RETURN_CACHE_SIZE * sizeof(void *);
    emit_with_memory(&builder->at, SIZE_32, OPCODE_POP_TO_MEMORY, 0, in_context(entry));
    builder_add_point(builder, RECOVERY_BEFORE);
}

void return_cache_return(struct builder *builder)
{
    code_cursor *at = &builder->at;
    emit_with_register(at, SIZE_32, OPCODE_ZERO_EXTEND_BYTE, LOOKUP_SCRATCH, LOOKUP_TARGET);
    emit_push(at, in_context_table(offsetof(struct context, return_cache), LOOKUP_SCRATCH, 3));
    builder_add_point(builder, RECOVERY_RETURNING);
    emit_byte(at, OPCODE_RETURN);
}

void return_cache_forget(struct context *context, uint64_t return_address)
{
    context->return_cache[return_address % RETURN_CACHE_SIZE] =
        (const void *)context_return_by_lookup;
}

void return_cache_forget_all(struct context *context)
{
    for (uint64_t low_byte = 0; low_byte < RETURN_CACHE_SIZE; low_byte++)
        return_cache_forget(context, low_byte);
}

void return_cache_mend_stack(const struct registers *registers, uint64_t return_address)
{
    context_copy((uint64_t *)registers->of[RSP] - 1, &return_address, sizeof return_address);
}
