// Each fragment has a list of recovery points. From its offset on, a point says which of the
// program's instructions comes next, which registers are spilled, and whether the fragment's
// counter is still to be raised. Recovery takes the last point before the interrupted address, puts
// the registers back, and finishes or undoes any counting that was half done.
//
// A counter stands for all instructions up to the superblock's end. So a thread that leaves in the
// middle also subtracts one execution, from that instruction on.
#include "exact/code/recover.h"

#include "exact/arch.h"
#include "exact/code/arena.h"
#include "exact/code/counters.h"
#include "exact/code/fragments.h"
#include "exact/code/totals.h"
#include "exact/code/tracking.h"

struct interruption {
    const struct fragment *fragment;
    struct recovery_point point;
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

static struct interruption interruption_at(const uint8_t *code)
{
    const struct fragment *fragment = arena_fragment_at(arena_at(code), code);
    size_t offset = (size_t)(code - fragment->code);
    const struct recovery_point *point = &fragment->points[fragment->point_count - 1];
    while (point->offset > offset)
        point--;
    struct position position = fragment_start(fragment);
    for (unsigned i = 0; i < point->ordinal; i++)
        position = position_next(position);
    for (size_t at = point->offset; point->kind == RECOVERY_COPIES && at < offset;) {
        at += position_instruction(position).length;
        position = position_next(position);
    }
    return (struct interruption){fragment, *point, position};
}

struct position recover_position(const uint8_t *code)
{
    return interruption_at(code).position;
}

static uint64_t restore(const struct context *context, struct interruption stop,
                        struct registers *registers)
{
    uint64_t target = registers->of[LOOKUP_TARGET];
    for (unsigned reg = 0; reg < REG_COUNT; reg++) {
        if (stop.point.spilled & 1U << reg)
            registers->of[reg] = context->spills[reg];
    }
    switch (stop.point.kind) {
    case RECOVERY_RETURNING:
        registers->of[STACK_POINTER] += sizeof(uint64_t);
        return target;
    case RECOVERY_RETURNED:
    case RECOVERY_IN_LOOKUP:
        return target;
    case RECOVERY_REPEATS_LEFT:
        return position_address(position_next(stop.position));
    case RECOVERY_PUSHED:
        registers->of[STACK_POINTER] += sizeof(uint64_t);
        break;
    default:
        break;
    }
    return position_address(stop.position);
}

uint64_t recover_registers(const struct thread *thread, const uint8_t *code,
                           struct registers *registers)
{
    return restore(&thread->context, interruption_at(code), registers);
}

static unsigned lanes_held(const struct held_mask *mask, size_t offset, uint64_t value)
{
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < mask->lanes; lane++)
        lanes += value >> lane & 1;
    return offset < mask->summed ? lanes : (unsigned)value;
}

// Counts the lanes of the masked instructions that have run, but whose mask is still held in a
// borrowed register (x86/lanes.h). It must come before that register is restored.
static void count_held_masks(struct thread *thread, struct interruption stop)
{
    size_t offset = (size_t)(thread->resume - stop.fragment->code);
    for (unsigned i = 0; i < stop.fragment->mask_count; i++) {
        const struct held_mask *mask = &fragment_masks(stop.fragment)[i];
        if (offset < mask->loaded || offset >= mask->counted)
            continue;
        unsigned lanes = lanes_held(mask, offset, thread->context.registers.of[mask->holder]);
        for (uint32_t left = mask->sharers; left; left &= left - 1) {
            uint32_t number = mask->first + (uint32_t)__builtin_ctz(left);
            if (number < position_number(stop.position))
                counters_adjust_units(thread, number, lanes);
        }
    }
}

// Leaves the thread as if it had run in the fragment up to the instruction that it returns.
static struct interruption settle(struct thread *thread)
{
    struct interruption stop = interruption_at(thread->resume);
    uint64_t *counters = thread_counters(thread);
    thread->settled = false;
    if (process.has_ledger) {
        tracking_complete(thread);
        count_held_masks(thread, stop);
    }
    thread->pc = restore(&thread->context, stop, &thread->context.registers);
    thread->resume = NULL;
    if (stop.point.kind >= RECOVERY_RETURNED)
        return_cache_mend_stack(&thread->context.registers, thread->pc);
    if (!process.has_ledger)
        return stop;
    bool tracked = stop.fragment->tracked;
    if (stop.point.uncounted)
        tracking_step(thread, stop.fragment->counter, stop.point.uncounted);
    uint32_t number = position_number(stop.position);
    if (stop.point.kind == RECOVERY_UNITS_ADDED)
        counters[counters_of_units(number, tracked)] = thread->context.units_before;
    if (stop.point.kind == RECOVERY_REPEATS_ADDED || stop.point.kind == RECOVERY_REPEATS_LEFT)
        counters[counters_of_units(number, tracked)] -=
            thread->context.registers.of[REPEAT_REGISTER];
    if (stop.point.kind == RECOVERY_REPEATS_LEFT)
        stop.position = position_next(stop.position);
    return stop;
}

void recover_uncounted_branch(struct thread *thread)
{
    uint32_t branch = thread->uncounted_branch;
    thread->uncounted_branch = LEDGER_NONE;
    if (branch != LEDGER_NONE)
        counters_adjust(thread, branch, LEDGER_NONE, 1);
}

static uint8_t length_of(uint32_t instruction)
{
    const struct superblock *superblock = superblocks_numbered(instruction);
    return superblock->instructions[instruction - superblock->first].length;
}

// The call may complete at any moment, which makes this needless but does no harm.
void recover_before_flush(struct thread *thread)
{
    struct cache_user *user = &thread->cache_user;
    if (__atomic_load_n(&thread->resume, __ATOMIC_RELAXED) != RESUME_AT_SYSCALL ||
        user->syscall_total || user->syscall_number >= superblocks_instruction_count())
        return;
    user->syscall_length = length_of(user->syscall_number);
    user->syscall_total = totals_of_instruction(user->syscall_number);
}

static void go_back_before_syscall(struct thread *thread)
{
    const struct cache_user *user = &thread->cache_user;
    thread->settled = false;
    thread->resume = NULL;
    if (user->syscall_total) {
        thread->pc -= user->syscall_length;
        totals_take_back(thread, user->syscall_total);
    } else {
        thread->pc -= length_of(user->syscall_number);
        counters_adjust(thread, LEDGER_NONE, user->syscall_number, -1);
    }
}

void recover_program_counter(struct thread *thread)
{
    recover_uncounted_branch(thread);
    thread->cache_user.is_inside = false;
    if (thread->resume == RESUME_AT_SYSCALL)
        go_back_before_syscall(thread);
    if (!thread->resume)
        return;
    struct interruption stop = settle(thread);
    if (stop.point.kind < RECOVERY_IN_LOOKUP &&
        stop.position.ordinal < stop.position.superblock->count)
        counters_adjust(thread, LEDGER_NONE, position_number(stop.position), -1);
}

struct hot_path *recover_checking_path(const struct thread *thread)
{
    if (!thread->resume || thread->resume == RESUME_AT_SYSCALL)
        return NULL;
    struct interruption stop = interruption_at(thread->resume);
    return stop.point.kind == RECOVERY_CHECKING ? stop.position.superblock->path : NULL;
}

bool recover_by_step(struct thread *thread)
{
    if (!thread->resume || thread->resume == RESUME_AT_SYSCALL)
        return false;
    struct interruption stop = interruption_at(thread->resume);
    bool has_flags = stop.point.kind != RECOVERY_FLAGS_LOST && stop.point.kind != RECOVERY_CHECKING;
    if (has_flags || stop.position.superblock->dead)
        return false;
    const uint8_t *step = fragments_get(VARIANT_PLAIN, FROM_STEPPING, stop.position)->code;
    settle(thread);
    thread->resume = step;
    return true;
}
