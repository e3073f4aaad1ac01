// A superblock's FLOPs are a sum of terms, each of which is a counter times a fixed amount; see
// counters.c. Few superblocks have any, so adding up all of those takes microseconds. The lists
// only grow, and are published in order, so that a signal handler can read them while they do. No
// flush can come meanwhile, since the thread that reads is in the code cache.
#include "exact/code/flop_gains.h"

#include <sys/mman.h>

#include "base/raw_syscall.h"
#include "exact/code/counters.h"
#include "exact/code/superblocks.h"
#include "exact/process.h"
#include "exact/python.h"
#include "exact/table.h"

enum {
    MOST_BLOCKS = 1 << 15
};

struct term {
    const struct term *next;
    uint32_t counter;
    int32_t flops;
};

struct block {
    struct table_node node; // by the number of its first instruction
    const struct block *older;
    const struct term *terms;
    struct range range;
    uint32_t number;
};

static struct table blocks;
static const struct block *newest;

// The superblocks that have FLOPs or fall into one that has, in the order of their numbers.
static struct stretch {
    uint32_t first;
    uint32_t end;
    const struct superblock *superblock;
} * with_flops;
static size_t with_flops_count;

static bool is_wanted(void)
{
    return python_is_present() && process.handoff.sample_period_ns;
}

static const struct superblock *with_flops_at(uint32_t instruction)
{
    const struct stretch *at = with_flops;
    for (size_t left = with_flops_count; left > 1; left -= left / 2)
        at += at[left / 2].first <= instruction ? left / 2 : 0;
    return at && at->first <= instruction && instruction < at->end ? at->superblock : NULL;
}

static void add_term(const struct superblock *superblock, uint32_t counter, int64_t flops)
{
    if (!flops)
        return;
    // Hot paths may have hundreds of copies of a superblock, which would not fit into a sample.
    superblock = superblock->original ?: superblock;
    struct block *block = table_find(&blocks, superblock->first);
    if (!block) {
        if (blocks.count == MOST_BLOCKS)
            return;
        block = heap_allocate(&cache_heap, sizeof *block);
        *block = (struct block){
            .node.key = superblock->first,
            .older = newest,
            .range = {superblock->address, superblock->address + superblock->size},
            .number = (uint32_t)blocks.count,
        };
        table_insert(&blocks, &block->node);
        __atomic_store_n(&newest, block, __ATOMIC_RELEASE);
    }
    struct term *term = heap_allocate(&cache_heap, sizeof *term);
    *term = (struct term){block->terms, counter, (int32_t)flops};
    __atomic_store_n(&block->terms, term, __ATOMIC_RELEASE);
}

static const struct instruction_class *class_at(const struct superblock *superblock, uint32_t index)
{
    return counters_class(superblock->record->instructions[index].class);
}

void flop_gains_add_superblock(const struct superblock *superblock)
{
    if (!is_wanted())
        return;
    bool has_flops =
        superblock->next.superblock && with_flops_at(position_number(superblock->next));
    for (uint32_t i = 0; i < superblock->count; i++)
        has_flops |= class_at(superblock, i)->flops != 0;
    if (!has_flops)
        return;
    with_flops = heap_grow(&cache_heap, with_flops, with_flops_count, sizeof *with_flops);
    with_flops[with_flops_count++] =
        (struct stretch){superblock->first, superblock->first + superblock->count, superblock};
}

// Each step of the counter adds `executions` to the instructions from one on, or from the next.
static void add_flow(uint32_t counter, uint32_t instruction, uint32_t skipped, int64_t executions)
{
    const struct superblock *superblock = with_flops_at(instruction);
    if (!superblock)
        return;
    for (uint32_t i = instruction - superblock->first + skipped; superblock;
         i = superblock->next.ordinal, superblock = superblock->next.superblock) {
        int64_t flops = 0;
        for (; i < superblock->count; i++) {
            const struct instruction_class *class = class_at(superblock, i);
            flops += class->scaling & SCALES_WORK ? 0 : class->flops;
        }
        add_term(superblock, counter, flops * executions);
    }
}

void flop_gains_add_counter(uint32_t number)
{
    if (!is_wanted())
        return;
    const struct ledger_counter *counter = counters_record(number);
    if (counter->kind == LEDGER_COUNTER_UNITS) {
        const struct superblock *superblock = superblocks_numbered(counter->to);
        int64_t flops = 0;
        for (uint32_t left = counter->sharers; left; left &= left - 1) {
            const struct instruction_class *class = class_at(
                superblock, counter->to + (uint32_t)__builtin_ctz(left) - superblock->first);
            flops += class->scaling & SCALES_WORK ? class->flops : 0;
        }
        add_term(superblock, number, flops * counter->weight);
        return;
    }
    if (counter->to != LEDGER_NONE)
        add_flow(number, counter->to, 0, counter->weight);
    if (counter->from != LEDGER_NONE)
        add_flow(number, counter->from, 1, -(int64_t)counter->weight);
}

void flop_gains_forget_all(void)
{
    blocks = (struct table){0};
    newest = NULL;
    with_flops = NULL;
    with_flops_count = 0;
}

// A fork and a flush both leave the thread's array of counters empty.
static bool bring_up_to_date(struct reported_flops *reported)
{
    if (!reported->totals) {
        long memory = process_map(MOST_BLOCKS * sizeof *reported->totals, MAP_NORESERVE);
        if (raw_failed(memory))
            return false;
        reported->totals = (int64_t *)memory;
    }
    struct reported_flops now = {reported->totals, 0, process.identity.pid,
                                 process.ledger.flush_step};
    if (reported->pid != now.pid || reported->flush_step != now.flush_step) {
        memset(reported->totals, 0, reported->count * sizeof *reported->totals);
        *reported = now;
    }
    return true;
}

// NULL if there is nothing to report, or no memory for it.
static const struct block *begin_report(struct thread *thread)
{
    const struct block *block = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
    if (!block || !bring_up_to_date(&thread->reported_flops))
        return NULL;
    thread->reported_flops.count = block->number + 1;
    return block;
}

static int64_t total_of(const struct block *block, const uint64_t *counters)
{
    uint64_t total = 0;
    for (const struct term *term = __atomic_load_n(&block->terms, __ATOMIC_ACQUIRE); term;
         term = term->next)
        total += counters[term->counter] * (uint64_t)(int64_t)term->flops;
    return (int64_t)total;
}

void flop_gains_before_packing(struct thread *thread)
{
    if (!thread->reported_flops.totals)
        return;
    for (const struct block *block = begin_report(thread); block; block = block->older)
        thread->reported_flops.totals[block->number] -= total_of(block, thread_counters(thread));
}

size_t flop_gains_write(struct thread *thread, uint64_t pc, void *to, size_t capacity)
{
    struct flop_gain *gains = to;
    size_t count = 0;
    // What finds no room is reported with a later sample.
    for (const struct block *block = begin_report(thread);
         block && count < capacity / sizeof *gains; block = block->older) {
        int64_t *reported = &thread->reported_flops.totals[block->number];
        // In the midst of a superblock, its total is a little ahead, and may later fall back.
        int64_t gain = total_of(block, thread_counters(thread)) - *reported;
        if (gain <= 0)
            continue;
        *reported += gain;
        gains[count++] =
            (struct flop_gain){block->range.start, (uint64_t)gain, range_holds(block->range, pc)};
    }
    return count * sizeof *gains;
}
