// Lays out a fragment: where its counter goes, how far it reaches, and whether its loop is
// unrolled.
#include "base/macros.h"
#include "exact/code/counters.h"
#include "exact/code/fragments.h"
#include "exact/code/lookup.h"
#include "exact/code/retranslation.h"
#include "exact/x86/allocation_hooks.h"
#include "exact/x86/branch.h"
#include "exact/x86/checks.h"
#include "exact/x86/copy.h"
#include "exact/x86/counting.h"
#include "exact/x86/decoder.h"
#include "exact/x86/lanes.h"
#include "exact/x86/tracing.h"

enum {
    // Past this many instructions, a fragment stops after a conditional branch: the rest may never
    // run. A loop is kept whole.
    ENOUGH_INSTRUCTIONS = 24,
    LONGEST_KEPT_LOOP = 400,
    // A counter costs a store and a chain of about seven cycles, too much for each iteration of a
    // short loop. A tiny one may take a single cycle, and gets twice the copies.
    LONGEST_UNROLLED_LOOP = 24,
    LONGEST_TINY_LOOP = 8,
    UNROLLED_COPIES = 4,
    LONGEST_GUARD = 64,
    NO_PLACE = -1,
};

struct plan {
    uint32_t from;
    uint32_t counter;
    unsigned path_length; // instructions in the superblocks of a hot path
    unsigned loop_length; // instructions up to and with the branch `from`, if it is ahead
    unsigned enough;      // instructions, after which it stops at the next branch
    int counter_place;    // the ordinal of the instruction that the counter goes before
    bool unrolled;
    bool has_masks;
    unsigned guarded; // bytes ahead that have been compared with memory
    struct exit *loop_exit;
};

static struct builder builder;
static struct tracer tracer;

// It may run for a long time, during which the counters should be up to date.
static bool repeats(struct position position)
{
    return position_instruction(position).has_units &&
           decoder_details(position).units.source == UNITS_REPEATS;
}

// In a large program, a copy of a function for each of its callers costs more in cache misses than
// a jump to one copy does. The fragment then ends at the call.
static bool calls_shared_function(struct position position)
{
    const struct superblock *caller = position.superblock;
    return position_instruction(position).kind == INSTRUCTION_FOLLOWED_CALL && !caller->path &&
           retranslation_wants_real_calls() && caller->next.superblock->sources->next_source;
}

// An instruction that cannot fault is best: no handler can then see the counter's flags.
static int choose_counter_place(struct position position)
{
    int counter_place = NO_PLACE;
    for (int ordinal = 0; ordinal < ENOUGH_INSTRUCTIONS * 4; ordinal++) {
        struct instruction instruction = position_instruction(position);
        // An indirect branch borrows a register anyway, which makes counting there the cheapest.
        if (counter_place == NO_PLACE && instruction_is_indirect(instruction))
            return ordinal;
        if ((instruction.kind != INSTRUCTION_PLAIN && !instruction_is_followed(instruction)) ||
            calls_shared_function(position))
            break;
        if (instruction.overwrites_flags && !instruction.accesses_memory)
            return ordinal;
        if (instruction.overwrites_flags && counter_place == NO_PLACE)
            counter_place = ordinal;
        if (repeats(position))
            break;
        position = position_next(position);
    }
    return counter_place;
}

static void find_loop(struct plan *plan, struct position position)
{
    bool is_simple = !position.superblock->is_volatile && !position.superblock->is_own;
    for (unsigned length = 1; length <= plan->path_length + LONGEST_KEPT_LOOP; length++) {
        struct instruction instruction = position_instruction(position);
        if (instruction_ends_superblock(instruction))
            return;
        if (position_number(position) == plan->from) {
            plan->loop_length = length;
            plan->unrolled = is_simple && instruction.kind == INSTRUCTION_CONDITIONAL;
            return;
        }
        is_simple = is_simple && instruction.kind == INSTRUCTION_PLAIN &&
                    length < LONGEST_UNROLLED_LOOP && !repeats(position);
        plan->has_masks |= instruction.has_units;
        position = position_next(position);
    }
}

static unsigned length_of_path(struct position position)
{
    unsigned length = 0;
    for (; position.superblock->path; position = position.superblock->next)
        length += position.superblock->count - position.ordinal;
    return length;
}

// A hot path may run through modules that are far apart. An operand that is relative to RIP costs
// three more instructions if it is out of reach, so the fragment goes near to most of them. This is
// Boyer and Moore's majority vote.
static uint64_t choose_neighbourhood(struct position position, unsigned length)
{
    uint64_t near = position_address(position);
    for (unsigned i = 0, votes = 0; i < length; i++, position = position_next(position)) {
        struct instruction instruction = position_instruction(position);
        if (!instruction.rip_relative || instruction.is_checked)
            continue;
        if (!votes)
            near = position_address(position);
        votes += fits_32((int64_t)(position_address(position) - near)) ? 1U : -1U;
    }
    return near;
}

// Up to the first instruction that could change what follows it, or branch around it.
static unsigned guard_size(struct position position)
{
    for (unsigned size = 0;; position = position_next(position)) {
        struct instruction instruction = position_instruction(position);
        size += instruction.length;
        if (instruction.kind != INSTRUCTION_PLAIN || instruction.stores || size >= LONGEST_GUARD)
            return size;
    }
}

static void guard(struct plan *plan)
{
    unsigned length = position_instruction(builder.position).length;
    if (!builder.position.superblock->is_volatile || !length)
        return;
    if (!plan->guarded) {
        plan->guarded = guard_size(builder.position);
        copy_guard(&builder, plan->guarded);
    }
    plan->guarded -= length;
}

static void copy_and_count(const struct plan *plan, uint32_t counter, bool counting)
{
    bool counts_edge = counting && (int)builder.ordinal == plan->counter_place;
    bool counts_lanes = lanes_distance(&builder) == 0;
    bool has_checks = position_instruction(builder.position).has_checks;
    if (counts_edge)
        count_changing_flags(&builder, counter);
    if (counts_lanes)
        lanes_count(&builder);
    if (has_checks)
        checks_write(&builder);
    copy_instruction(&builder, counts_edge || counts_lanes || has_checks ? RECOVERY_FLAGS_LOST
                                                                         : RECOVERY_BEFORE);
}

static uint16_t unused_registers(struct position position, unsigned length)
{
    uint16_t used = 0;
    for (unsigned i = 0; i < length; i++, position = position_next(position))
        used |= decoder_details(position).used_registers;
    return (uint16_t)~used;
}

// The last copy counts for all of them. The fragment that follows an earlier one counts the rest.
static void write_unrolled(struct plan *plan)
{
    struct position start = builder.position;
    uint16_t copies = plan->loop_length > LONGEST_TINY_LOOP ? UNROLLED_COPIES : 2 * UNROLLED_COPIES;
    uint32_t counter =
        counters_add(LEDGER_COUNTER_EDGE, plan->from, position_number(start), copies);
    if (plan->has_masks)
        builder.unused_by_loop = unused_registers(start, plan->loop_length);
    for (unsigned iterations = 1; iterations <= copies; iterations++) {
        bool is_last = iterations == copies;
        builder.position = start;
        builder.ordinal = 0;
        builder.uncounted = (uint8_t)iterations;
        if (is_last && plan->counter_place == NO_PLACE)
            count_keeping_flags(&builder, counter);
        while (builder.ordinal + 1U < plan->loop_length)
            copy_and_count(plan, counter, is_last);
        if (is_last)
            break;
        builder_add_point(&builder, RECOVERY_COPIES);
        builder_exit(&builder, (int)branch_condition(builder.position) ^ 1, EXIT_LOOP,
                     position_number(start), iterations);
    }
    builder.unused_by_loop = builder.saved_for_loop = 0;
    plan->loop_exit = branch_conditional(&builder);
}

static bool should_stop(const struct plan *plan, bool after_branch)
{
    if (builder.uncounted || lanes_distance(&builder) != UINT_MAX || tracer_is_in_block(&tracer) ||
        position_instruction(builder.position).kind == INSTRUCTION_ONWARD)
        return false;
    return builder_is_full(&builder) ||
           (after_branch && builder.ordinal >= plan->enough && !builder.is_recording);
}

static unsigned distance_to_count(const struct plan *plan)
{
    unsigned to_edge =
        builder.uncounted ? (unsigned)plan->counter_place - builder.ordinal : UINT_MAX;
    return MIN_OF(to_edge, lanes_distance(&builder));
}

static void write_superblock(struct plan *plan)
{
    for (bool after_branch = false; !should_stop(plan, after_branch);) {
        bool is_volatile = builder.position.superblock->is_volatile;
        if (!is_volatile && !tracer_is_in_block(&tracer))
            allocation_hooks_write(&builder);
        if (!is_volatile && builder.variant == VARIANT_PLAIN)
            copy_unchanged(&builder, distance_to_count(plan));
        struct instruction instruction = position_instruction(builder.position);
        guard(plan);
        if (builder.variant == VARIANT_TRACED)
            tracer_before_instruction(&tracer, &builder,
                                      is_volatile ? plan->guarded + instruction.length : UINT_MAX);
        if (instruction_ends_superblock(instruction)) {
            branch_end_superblock(&builder, plan->counter);
            return;
        }
        after_branch = instruction.kind != INSTRUCTION_PLAIN;
        if (!after_branch) {
            copy_and_count(plan, plan->counter, builder.uncounted);
        } else if (instruction_is_followed(instruction) || instruction_is_expected(instruction)) {
            if (calls_shared_function(builder.position))
                plan->enough = plan->loop_length;
            branch_follow(&builder);
        } else {
            struct exit *exit = branch_conditional(&builder);
            if (exit->from == plan->from)
                plan->loop_exit = exit;
        }
    }
    builder_add_point(&builder, RECOVERY_BEFORE);
    builder_exit(&builder, ALWAYS, EXIT_CONTINUE, 0, FROM_BEFORE);
}

static void write_entry(const struct plan *plan, struct landing *landing)
{
    if (landing)
        branch_check_target(&builder, landing);
    else if (plan->from == FROM_RETURN)
        branch_check_return(&builder);
    builder.uncounted = plan->counter != LEDGER_NONE;
    builder_add_point(&builder, RECOVERY_BEFORE);
    if (builder.uncounted && plan->counter_place == NO_PLACE && !plan->unrolled)
        count_keeping_flags(&builder, plan->counter);
    if (builder.variant == VARIANT_TRACED)
        tracer_begin(&tracer, &builder, landing);
    builder_restore(&builder, UINT16_MAX);
}

static struct fragment *translate_step(struct entrance entrance)
{
    builder_init(&builder, entrance, position_address(entrance.start), 1);
    copy_instruction(&builder, RECOVERY_FLAGS_LOST);
    builder_add_point(&builder, RECOVERY_BEFORE);
    builder_exit(&builder, ALWAYS, EXIT_STEP, 0, FROM_BEFORE);
    return builder_finish(&builder, entrance);
}

static struct fragment *translate_misprediction(struct entrance entrance)
{
    builder_init(&builder, entrance, position_address(entrance.start), 1);
    branch_after_misprediction(&builder, entrance.counter);
    return builder_finish(&builder, entrance);
}

struct fragment *translate(struct entrance entrance)
{
    struct position start = entrance.start;
    if (entrance.from == FROM_STEPPING)
        return translate_step(entrance);
    if (entrance.from == FROM_MISPREDICTION)
        return translate_misprediction(entrance);
    struct plan plan = {.from = entrance.from,
                        .counter = entrance.counter,
                        .path_length = length_of_path(start),
                        .counter_place = NO_PLACE};
    // Traced code borrows registers for whole blocks, so it counts before the first of them.
    bool is_plain = entrance.variant == VARIANT_PLAIN;
    if (plan.counter != LEDGER_NONE && is_plain)
        plan.counter_place = choose_counter_place(start);
    if (plan.from < FROM_LOWEST_SPECIAL)
        find_loop(&plan, start);
    plan.unrolled &= is_plain;
    struct landing *landing =
        plan.from == FROM_LOOKUP ? heap_allocate(&cache_heap, sizeof *landing) : NULL;

    unsigned kept = MAX_OF(plan.path_length, plan.loop_length);
    plan.enough = kept + ENOUGH_INSTRUCTIONS;
    builder_init(&builder, entrance, choose_neighbourhood(start, plan.path_length ? kept : 0),
                 plan.loop_length ? 32 : 1);
    write_entry(&plan, landing);
    if (plan.unrolled)
        write_unrolled(&plan);
    write_superblock(&plan);

    struct fragment *fragment = builder_finish(&builder, entrance);
    fragment->landing = landing;
    if (landing) {
        landing->node.key = lookup_key(entrance.variant, position_address(start));
        landing->fragment = fragment;
    }
    if (plan.loop_exit)
        fragments_link(plan.loop_exit, fragment);
    return fragment;
}
