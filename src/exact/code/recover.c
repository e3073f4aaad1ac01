#include "exact/code/recover.h"

#include "exact/code/arena.h"
#include "exact/code/counters.h"
#include "exact/code/fragments.h"
#include "exact/code/tracking.h"
#include "exact/x86/patch.h"

struct point {
    const struct fragment *fragment;
    struct mark mark;
    struct position position;
};

static struct arena *arena_at(const uint8_t *code)
{
    return arena_overlapping((struct range){(uint64_t)code, (uint64_t)code + 1});
}

enum place recover_place(const uint8_t **code)
{
    const struct arena *arena = arena_at(*code);
    if (!arena)
        return PLACE_OUTSIDE;
    if (arena_fragment_at(arena, *code))
        return PLACE_FRAGMENT;
    const uint8_t *destination = patch_far_destination(*code);
    if (!destination || !arena_at(destination))
        return PLACE_STUB;
    *code = destination;
    return PLACE_FRAGMENT;
}

static struct point point_at(const uint8_t *code)
{
    const struct fragment *fragment = arena_fragment_at(arena_at(code), code);
    size_t offset = (size_t)(code - fragment->code);
    const struct mark *mark = &fragment->marks[fragment->mark_count - 1];
    while (mark->offset > offset)
        mark--;
    struct position position = {fragment->run, fragment->ordinal, fragment->offset};
    for (unsigned i = 0; i < mark->ordinal; i++)
        position = position_next(position);
    for (size_t at = mark->offset; mark->kind == MARK_COPIES && at < offset;) {
        at += position_instruction(position).length;
        position = position_next(position);
    }
    return (struct point){fragment, *mark, position};
}

struct position recover_position(const uint8_t *code)
{
    return point_at(code).position;
}

static uint64_t restore(const struct context *context, struct point point,
                        struct registers *registers)
{
    uint64_t target = registers->of[LOOKUP_TARGET];
    for (unsigned reg = 0; reg < REG_COUNT; reg++) {
        if (point.mark.spilled & 1U << reg)
            registers->of[reg] = context->spills[reg];
    }
    switch (point.mark.kind) {
    case MARK_IN_LOOKUP:
        return target;
    case MARK_REPEATS_LEFT:
        return position_address(position_next(point.position));
    case MARK_PUSHED:
        registers->of[RSP] += sizeof(uint64_t);
        break;
    default:
        break;
    }
    return position_address(point.position);
}

uint64_t recover_registers(const struct thread *thread, const uint8_t *code,
                           struct registers *registers)
{
    return restore(&thread->context, point_at(code), registers);
}

// Leaves the thread as if it had run in the fragment up to the instruction that it returns.
static struct point settle(struct thread *thread)
{
    struct point point = point_at(thread->resume);
    uint64_t *counters = thread_counters(thread);
    thread->settled = false;
    thread->pc = restore(&thread->context, point, &thread->context.registers);
    thread->resume = NULL;
    if (!process.has_ledger)
        return point;
    bool tracked = point.fragment->tracked;
    tracking_complete(thread);
    if (point.mark.owed)
        tracking_step(thread, point.fragment->counter, point.mark.owed);
    uint32_t number = position_number(point.position);
    if (point.mark.kind == MARK_UNITS_ADDED)
        counters[counters_of_units(number, tracked)] = thread->context.units_before;
    if (point.mark.kind == MARK_REPEATS_ADDED || point.mark.kind == MARK_REPEATS_LEFT)
        counters[counters_of_units(number, tracked)] -= thread->context.registers.of[RCX];
    if (point.mark.kind == MARK_REPEATS_LEFT)
        point.position = position_next(point.position);
    return point;
}

void recover_uncounted_branch(struct thread *thread)
{
    uint32_t branch = thread->uncounted_branch;
    thread->uncounted_branch = LEDGER_NONE;
    if (branch != LEDGER_NONE)
        counters_adjust(thread, branch, LEDGER_NONE, 1);
}

void recover_program_counter(struct thread *thread)
{
    recover_uncounted_branch(thread);
    if (!thread->resume)
        return;
    struct point point = settle(thread);
    if (point.mark.kind != MARK_IN_LOOKUP && point.position.ordinal < point.position.run->count)
        counters_adjust(thread, LEDGER_NONE, position_number(point.position), -1);
}

bool recover_by_step(struct thread *thread)
{
    if (!thread->resume)
        return false;
    struct point point = point_at(thread->resume);
    if (point.mark.kind != MARK_FLAGS_LOST || point.position.run->dead)
        return false;
    const uint8_t *step = fragments_get(FROM_STEPPING, point.position)->code;
    settle(thread);
    thread->resume = step;
    return true;
}
