#include "exact/x86/builder.h"

#include "base/macros.h"
#include "exact/code/tracking.h"
#include "exact/x86/patch.h"

static const uint8_t *write_exit_thunk(struct arena *arena)
{
    enum {
        STORES_SIZE = 24
    };
    const size_t base = offsetof(struct context, exit_base);
    uint8_t *thunk = arena_allocate_cold(arena, STORES_SIZE + FAR_JUMP_SIZE);
    code_cursor at = thunk;
    emit_store_32(&at, in_context(base), (uint32_t)arena->range.start);
    emit_store_32(&at, in_context(base + sizeof(uint32_t)), (uint32_t)(arena->range.start >> 32));
    patch_write_far_jump(at, (const void *)context_leave_by_exit);
    return thunk;
}

void builder_init(struct builder *builder, struct entrance entrance, uint64_t near,
                  unsigned alignment)
{
    struct arena *arena = arena_near(near, BUILDER_ROOM);
    if (!arena->exit_thunk)
        arena->exit_thunk = write_exit_thunk(arena);
    // New memory is not in the CPU's caches, and stores to it would hold up all later ones.
    for (ptrdiff_t ahead = 0; ahead < 4 * CACHE_LINE; ahead += CACHE_LINE) {
        __builtin_prefetch(arena->hot + 2 * CACHE_LINE + ahead, true);
        __builtin_prefetch(arena->cold - 2 * CACHE_LINE - ahead, true);
    }
    builder->arena = arena;
    builder->code = builder->at = (uint8_t *)ALIGN_UP((uintptr_t)arena->hot, alignment);
    builder->position = entrance.start;
    builder->variant = entrance.variant;
    builder->is_recording = entrance.from == FROM_RECORDING;
    builder->ordinal = builder->spilled = builder->uncounted = builder->entry = 0;
    builder->exit_count = builder->point_count = 0;
    builder->mask_count = builder->counted_masks = 0;
}

bool builder_is_full(const struct builder *builder)
{
    return builder->at - builder->code > BUILDER_MOST_BYTES ||
           builder->point_count > BUILDER_MOST_POINTS || builder->exit_count > BUILDER_MOST_EXITS;
}

struct fragment *builder_finish(struct builder *builder, struct entrance entrance)
{
    size_t points_size = builder->point_count * sizeof(struct recovery_point);
    size_t masks_size = builder->mask_count * sizeof(struct held_mask);
    struct fragment *fragment =
        heap_allocate(&cache_heap, offsetof(struct fragment, points) + points_size + masks_size);
    fragment->code = builder->code;
    fragment->superblock = entrance.start.superblock;
    fragment->ordinal = entrance.start.ordinal;
    fragment->offset = entrance.start.offset;
    fragment->from = entrance.from;
    fragment->counter = entrance.counter;
    fragment->size = (uint16_t)(builder->at - builder->code);
    fragment->point_count = builder->point_count;
    fragment->variant = (uint8_t)builder->variant;
    fragment->entry = builder->entry;
    fragment->tracked = tracking_is_on();
    memcpy(fragment->points, builder->points, points_size);
    fragment->mask_count = builder->mask_count;
    if (masks_size)
        memcpy((void *)fragment_masks(fragment), builder->masks, masks_size);
    builder->arena->hot = builder->at;
    arena_add_fragment(builder->arena, fragment);
    return fragment;
}

enum recovery_kind builder_last_kind(const struct builder *builder)
{
    return builder->point_count ? builder->points[builder->point_count - 1].kind : RECOVERY_BEFORE;
}

void builder_add_point(struct builder *builder, enum recovery_kind kind)
{
    struct recovery_point point = {(uint16_t)(builder->at - builder->code),
                                   (uint16_t)builder->ordinal, (uint16_t)builder->spilled,
                                   (uint8_t)kind, (uint8_t)builder->uncounted};
    if (builder->point_count) {
        struct recovery_point *last = &builder->points[builder->point_count - 1];
        if (last->offset == point.offset) {
            *last = point;
            return;
        }
        if (last->kind == kind && last->spilled == point.spilled &&
            last->uncounted == point.uncounted &&
            (kind == RECOVERY_COPIES || last->ordinal == point.ordinal))
            return;
    }
    builder->points[builder->point_count++] = point;
}

void builder_advance(struct builder *builder)
{
    builder->position = position_next(builder->position);
    builder->ordinal++;
}

static struct memory spill_slot(enum reg reg)
{
    return in_context(CONTEXT_SPILLS + reg * sizeof(uint64_t));
}

void builder_spill(struct builder *builder, unsigned registers)
{
    for (unsigned left = registers & ~builder->spilled; left; left &= left - 1)
        emit_store(&builder->at, spill_slot(__builtin_ctz(left)), __builtin_ctz(left));
    builder->spilled |= registers;
    builder_add_point(builder, builder_last_kind(builder));
}

void builder_restore(struct builder *builder, unsigned registers)
{
    for (unsigned left = registers & builder->spilled; left; left &= left - 1)
        emit_load(&builder->at, __builtin_ctz(left), spill_slot(__builtin_ctz(left)));
    builder->spilled &= ~registers;
    builder_add_point(builder, builder_last_kind(builder));
}

struct exit *builder_exit(struct builder *builder, int condition, enum exit_kind kind,
                          uint64_t target, uint32_t from)
{
    struct exit *exit = arena_allocate_cold(builder->arena, sizeof *exit);
    code_cursor stub = exit->stub;
    emit_store_32(&stub, in_context(offsetof(struct context, exit_offset)),
                  (uint32_t)((uint64_t)exit - builder->arena->range.start));
    emit_jump(&stub, builder->arena->exit_thunk);

    const uint8_t *branch = builder->at;
    size_t size = condition == ALWAYS ? JUMP_SIZE : CONDITIONAL_SIZE;
    while (((uintptr_t)builder->at + size - 1) % PATCH_WINDOW < sizeof(uint32_t) - 1)
        emit_byte(&builder->at, PREFIX_CS);
    if (condition == ALWAYS)
        emit_jump(&builder->at, exit->stub);
    else
        emit_conditional(&builder->at, (unsigned)condition, exit->stub);
    exit->target = target;
    exit->from = from;
    exit->distance = (uint32_t)((uint8_t *)exit - builder->at);
    exit->branch_size = (uint8_t)(builder->at - branch);
    exit->kind =
        (uint8_t)(builder->is_recording && kind == EXIT_BRANCH ? EXIT_RECORDED_BRANCH : kind);
    builder->exit_count++;
    return exit;
}
