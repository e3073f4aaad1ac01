#include "exact/x86/counting.h"

#include "exact/code/tracking.h"

static struct memory link_of(uint32_t counter)
{
    struct memory link = counter_memory(counter);
    link.displacement += offsetof(struct tracked_counter, next);
    return link;
}

// The code uses RCX, which the caller has spilled. If a signal cuts it short, tracking_complete
// finishes its work.
static void put_on_list(struct builder *builder, const struct counter_recipe *recipe)
{
    code_cursor *at = &builder->at;
    struct memory head = in_context(offsetof(struct context, counts.changed));
    emit_store_32(at, in_context(offsetof(struct context, listing)), recipe->counter);
    emit_load(at, RCX, head);
    emit_store(at, link_of(recipe->counter), RCX);
    emit_move_immediate(at, RCX, (uint64_t)recipe);
    emit_store(at, head, RCX);
}

static void list_keeping_flags(struct builder *builder, const struct counter_recipe *recipe)
{
    code_cursor *at = &builder->at;
    emit_load(at, RCX, link_of(recipe->counter));
    uint8_t *unlisted = emit_short(at, OPCODE_JRCXZ);
    uint8_t *listed = emit_short(at, OPCODE_JUMP_SHORT);
    aim_short(unlisted, *at);
    put_on_list(builder, recipe);
    aim_short(listed, *at);
}

static void list_changing_flags(struct builder *builder, const struct counter_recipe *recipe)
{
    builder_add_point(builder, RECOVERY_COPIES);
    emit_test_zero_changing_flags(&builder->at, link_of(recipe->counter));
    builder_add_point(builder, RECOVERY_FLAGS_LOST);
    uint8_t *listed = emit_short(&builder->at, OPCODE_JUMP_IF_NOT_ZERO);
    builder_spill(builder, 1U << RCX);
    put_on_list(builder, recipe);
    builder_restore(builder, 1U << RCX);
    aim_short(listed, builder->at);
}

void count_changing_flags(struct builder *builder, uint32_t counter)
{
    const struct counter_recipe *recipe = tracking_recipe(counter);
    if (recipe && !position_instruction(builder->position).needs_carry) {
        list_changing_flags(builder, recipe);
    } else {
        count_prepare(builder, counter, RECOVERY_BEFORE);
        builder_add_point(builder, RECOVERY_COPIES);
    }
    emit_increment_changing_flags(&builder->at, counter_memory(counter));
    builder->uncounted = 0;
}

static void count_through(struct builder *builder, enum reg borrowed, uint32_t counter)
{
    emit_load(&builder->at, borrowed, counter_memory(counter));
    emit_lea(&builder->at, borrowed, at_register(borrowed, 1));
    emit_store(&builder->at, counter_memory(counter), borrowed);
    builder->uncounted = 0;
    builder_add_point(builder, builder_last_kind(builder));
}

void count_through_scratch(struct builder *builder, uint32_t counter)
{
    const struct counter_recipe *recipe = tracking_recipe(counter);
    if (recipe)
        list_keeping_flags(builder, recipe);
    count_through(builder, RCX, counter);
}

// R11 is the less likely of the two to hold anything that the program waits for.
void count_keeping_flags(struct builder *builder, uint32_t counter)
{
    enum reg borrowed = tracking_recipe(counter) ? RCX : R11;
    builder_add_point(builder, RECOVERY_BEFORE);
    builder_spill(builder, 1U << borrowed);
    if (borrowed == RCX)
        count_through_scratch(builder, counter);
    else
        count_through(builder, borrowed, counter);
    builder_restore(builder, 1U << borrowed);
}

void count_prepare(struct builder *builder, uint32_t counter, enum recovery_kind kind)
{
    const struct counter_recipe *recipe = tracking_recipe(counter);
    if (!recipe)
        return;
    builder_add_point(builder, kind);
    builder_spill(builder, 1U << RCX);
    list_keeping_flags(builder, recipe);
    builder_restore(builder, 1U << RCX);
}
