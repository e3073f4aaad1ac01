#include "exact/objects/allocations.h"

#include "base/macros.h"
#include "exact/code/fragments.h"
#include "exact/objects/sites.h"
#include "exact/program_memory.h"
#include "exact/simulation/setup.h"
#include "exact/simulation/simulator.h"

enum {
    RETURN_SLOTS = 2 * MOST_SITES,
    MOST_FALSE_ALARMS = 64,
    LONGEST_INTERVAL = 1 << 20,
    THREADS_PER_SHARE = 8, // a catch takes the process lock, so many threads must each catch fewer
    // In arch_ticks, of which about two and a half make a nanosecond.
    QUIET_TICKS = 40000000,
};

// After so many catches the interval is doubled, if they came closer together than `spacing`.
// A catch takes a few microseconds. Larger blocks matter more, and using them takes longer.
static const struct allowance {
    unsigned least_class;
    unsigned catches;
    uint64_t spacing;
} allowances[] = {{16, 512, 100000}, {12, 256, 500000}, {0, 64, 2000000}};

struct block_list heap_blocks;

// The return addresses of the calls that have been caught, by open addressing.
static uint64_t *returns;
static size_t return_count;

enum allocator_kind allocations_function_at(uint64_t address)
{
    enum allocator_kind kind = allocators_at(address);
    if (kind && !returns && blocks_prepare(&heap_blocks))
        returns = simulation_map(RETURN_SLOTS * sizeof *returns);
    return returns ? kind : ALLOCATOR_NONE;
}

static uint64_t *return_slot(uint64_t address)
{
    size_t slot = (address * UINT64_C(0x9e3779b97f4a7c15) >> 32) % RETURN_SLOTS;
    while (returns[slot] && returns[slot] != address)
        slot = (slot + 1) % RETURN_SLOTS;
    return &returns[slot];
}

bool allocations_return_to(uint64_t address)
{
    return return_count && *return_slot(address);
}

static bool watch_return(uint64_t address)
{
    uint64_t *slot = return_slot(address);
    struct position position;
    if (*slot || return_count == RETURN_SLOTS / 2)
        return *slot != 0;
    *slot = address;
    return_count++;
    if (superblocks_look_up(address, &position))
        fragments_retire_landings(position);
    return true;
}

static void adjust_interval(struct allocation_pace *pace, unsigned size_class, uint64_t now,
                            int sharers)
{
    const struct allowance *allowance = allowances;
    while (size_class < allowance->least_class)
        allowance++;
    uint64_t spacing = allowance->spacing * (uint64_t)(1 + sharers / THREADS_PER_SHARE);
    uint64_t due = allowance->catches * spacing;
    pace->last_catch = now;
    if (++pace->catches < allowance->catches)
        return;
    if (now - pace->since < due)
        pace->interval = MIN_OF(2 * pace->interval + 1, (uint32_t)LONGEST_INTERVAL);
    else if (now - pace->since > 3 * due)
        pace->interval /= 2;
    pace->catches = 0;
    pace->since = now;
}

// Starts the next countdown, and gives the number of calls that the last one stood for. Its length
// is random, so that it keeps no step with the program.
static uint32_t count_down_again(struct thread *thread, unsigned size_class)
{
    struct thread_allocations *state = &thread->allocations;
    struct allocation_pace *pace = &state->paces[size_class];
    uint32_t weight = pace->skipped + 1;
    adjust_interval(pace, size_class, arch_ticks(), thread->group->size);
    state->random = state->random * UINT64_C(6364136223846793005) + 1;
    pace->skipped = (uint32_t)(state->random >> 33) % (2 * pace->interval + 1);
    thread->context.allocation_countdowns[size_class] = (int32_t)pace->skipped;
    return weight;
}

// A class that has not been used for a few ticks starts afresh.
void allocations_tick(struct thread *thread)
{
    for (unsigned size_class = 0; simulation.mode && size_class < SIZE_CLASSES; size_class++) {
        struct allocation_pace *pace = &thread->allocations.paces[size_class];
        int32_t *countdown = &thread->context.allocation_countdowns[size_class];
        if (*countdown < 0 || !pace->interval)
            continue;
        if (arch_ticks() - pace->last_catch > QUIET_TICKS)
            pace->interval = pace->skipped = 0;
        pace->skipped -= MIN_OF(pace->skipped, (uint32_t)*countdown);
        *countdown = 0;
    }
}

// A call that has thrown an exception never returns, but its return address is soon overwritten.
bool allocations_is_inside(const struct thread *thread)
{
    uint64_t slot = thread->context.awaited_slot, word;
    return thread->context.registers.of[STACK_POINTER] < slot &&
           program_read(&word, slot, sizeof word) &&
           word == thread->allocations.call.return_address;
}

static uint64_t size_asked(const struct registers *registers, enum allocator_kind kind)
{
    uint64_t first = registers->of[FIRST_ARGUMENT], second = registers->of[SECOND_ARGUMENT];
    switch (kind) {
    case ALLOCATOR_MALLOC:
        return first;
    case ALLOCATOR_CALLOC:
        return first * second;
    case ALLOCATOR_POSIX_MEMALIGN:
        return registers->of[THIRD_ARGUMENT];
    default:
        return second;
    }
}

static unsigned class_of(uint64_t size)
{
    return SIZE_CLASSES - 1 - (unsigned)__builtin_clzll(size | 1);
}

void allocations_catch_call(struct thread *thread, enum allocator_kind kind)
{
    const struct registers *registers = &thread->context.registers;
    uint64_t size = size_asked(registers, kind);
    uint32_t weight = count_down_again(thread, class_of(size));
    struct unwound_frame caller;
    if (!size || allocations_is_inside(thread) || !unwind_from_entry(registers, &caller))
        return;
    process_lock();
    uint16_t site = caller.pc ? sites_find(caller, size, weight) : 0;
    site = site && watch_return(caller.pc) ? site : 0;
    process_unlock();
    thread->context.awaited_slot = site ? registers->of[STACK_POINTER] : 0;
    thread->allocations.call = (struct awaited_call){
        .return_address = caller.pc,
        .size = size,
        .result_address = kind == ALLOCATOR_POSIX_MEMALIGN ? registers->of[FIRST_ARGUMENT] : 0,
        .weight = weight,
        .site = site,
    };
}

// 0 if the call has failed.
static uint64_t result_of(const struct awaited_call *call, const struct registers *registers)
{
    uint64_t result = registers->of[RESULT_REGISTER];
    if (!call->result_address)
        return result;
    return !(int)result && program_read(&result, call->result_address, sizeof result) ? result : 0;
}

// A block that is freed at once says nothing of how many others are live. So it adds those that it
// stands for to its site's size only if it is still there at the next catch.
void allocations_catch_return(struct thread *thread, uint64_t address)
{
    const struct awaited_call *call = &thread->allocations.call;
    const struct registers *registers = &thread->context.registers;
    if (allocations_is_inside(thread))
        return;
    bool is_awaited = address == call->return_address &&
                      registers->of[STACK_POINTER] == thread->context.awaited_slot + sizeof address;
    uint64_t start = is_awaited ? result_of(call, registers) : 0;
    thread->context.awaited_slot = 0;
    if (!start || start + call->size < start)
        return;
    struct allocation_pace *pace = &thread->allocations.paces[class_of(call->size)];
    process_lock();
    struct block *last = blocks_starting_at(&heap_blocks, pace->last_block);
    if (last)
        blocks_count_in_full(last);
    blocks_add(&heap_blocks,
               (struct block){{start, start + call->size}, call->weight, 1, call->site});
    process_unlock();
    pace->last_block = start;
}

void allocations_catch_free(struct thread *thread)
{
    struct thread_allocations *state = &thread->allocations;
    uint64_t address = thread->context.registers.of[FIRST_ARGUMENT];
    struct block found;
    if (blocks_find(&heap_blocks, address, &found) == BLOCK_ABSENT) {
        state->false_alarms = address == state->last_false_alarm ? state->false_alarms + 1 : 0;
        state->last_false_alarm = address;
        if (state->false_alarms != MOST_FALSE_ALARMS)
            return;
    } else {
        simulator_catch_up(thread);
    }
    process_lock();
    struct block *block = blocks_starting_at(&heap_blocks, address);
    if (block)
        blocks_remove(&heap_blocks, block);
    else if (state->false_alarms == MOST_FALSE_ALARMS && address == state->last_false_alarm)
        blocks_clear_filter(&heap_blocks, address);
    process_unlock();
}
