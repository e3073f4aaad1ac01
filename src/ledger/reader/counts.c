// An edge's counter adds to the instruction that the edge leads to, and subtracts from the one
// after the branch that it left. A running sum of those steps along a superblock gives each
// instruction's executions, and what is left at the end is a step for the instruction that it falls
// into. That is always in an earlier superblock, so one pass from the last to the first solves them
// all. Only about one instruction in six has a step, so the sums are kept for the blocks between
// those.
//
// Threads that used one slot in turn are told apart by the totals that each recorded at its end.
// What earlier flushes of the code cache counted is added last.
#include "ledger/reader/counts.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "ledger/reader/flushed_totals.h"
#include "ledger/reader/slot_counters.h"

struct class_sum {
    uint64_t executions;
    uint64_t units;
};

// Slots are solved one at a time, and only over the superblocks that each has entered: most threads
// of a large program run little of its code. Sums wrap, since counters are signed.
struct solver {
    const struct ledger_reader *reader;
    struct reader_beginnings *beginnings; // of blocks
    uint32_t *firsts;                     // by block, and one more: its first instruction
    size_t block_count;
    uint64_t *steps;               // by block: its executions minus those of the one before
    uint64_t *touched_superblocks; // a bit for each
    struct class_sum *by_class;    // of the slot at hand
    struct executed_block *sums;   // by block, or NULL; only `executions` and `units` are filled in
    counter_values values;         // of the slot at hand
};

static void solver_deinit(struct solver *solver)
{
    free(solver->beginnings);
    free(solver->firsts);
    free(solver->steps);
    free(solver->touched_superblocks);
    free(solver->by_class);
    free(solver->sums);
    array_deinit(&solver->values);
}

// A damaged counter is reported when it is solved.
static void begin_block(struct solver *solver, uint64_t instruction)
{
    if (instruction < solver->reader->instructions.count)
        solver->beginnings[instruction / 64].bits |= UINT64_C(1) << instruction % 64;
}

// A block begins wherever a step can fall, and after each instruction that has units.
static void find_blocks(struct solver *solver)
{
    const struct ledger_reader *reader = solver->reader;
    size_t words = reader->beginnings.count;
    solver->beginnings = memory_zeroed(words, sizeof *solver->beginnings);
    array_for_each (superblock, &reader->superblocks) {
        begin_block(solver, superblock->first);
        begin_block(solver, superblock->falls_into);
    }
    array_for_each (counter, &reader->counters) {
        if (counter->kind == LEDGER_COUNTER_EDGE) {
            begin_block(solver, counter->to);
            begin_block(solver, (uint64_t)counter->from + 1);
        } else if (counter->kind == LEDGER_COUNTER_UNITS) {
            for (uint32_t left = counter->sharers; left; left &= left - 1)
                begin_block(solver, (uint64_t)counter->to + (uint64_t)__builtin_ctz(left) + 1);
        }
    }
    for (size_t word = 0; word < words; word++) {
        solver->beginnings[word].earlier = (uint32_t)solver->block_count;
        solver->block_count += (size_t)__builtin_popcountll(solver->beginnings[word].bits);
    }
    uint32_t *next = solver->firsts = memory_resize(NULL, solver->block_count + 1, sizeof *next);
    for (size_t word = 0; word < words; word++)
        for (uint64_t left = solver->beginnings[word].bits; left; left &= left - 1)
            *next++ = (uint32_t)(64 * word) + (uint32_t)__builtin_ctzll(left);
    *next = (uint32_t)reader->instructions.count;
}

static struct solver solver_for(const struct ledger_reader *reader)
{
    struct solver solver = {
        .reader = reader,
        .touched_superblocks = memory_zeroed(reader->superblocks.count / 64 + 1, sizeof(uint64_t)),
        .by_class = memory_zeroed(reader->classes.count, sizeof(struct class_sum)),
    };
    find_blocks(&solver);
    solver.steps = memory_zeroed(solver.block_count, sizeof *solver.steps);
    return solver;
}

static uint32_t block_of(const struct solver *solver, uint32_t instruction)
{
    return reader_beginnings_find(solver->beginnings, instruction);
}

static uint64_t at_least_zero(uint64_t value)
{
    return (int64_t)value < 0 ? 0 : value;
}

static void add_step(struct solver *solver, uint32_t superblock, uint32_t instruction,
                     uint64_t events)
{
    solver->steps[block_of(solver, instruction)] += events;
    solver->touched_superblocks[superblock / 64] |= UINT64_C(1) << superblock % 64;
}

static void add_units(struct solver *solver, uint32_t instruction, uint64_t units)
{
    if (solver->sums)
        solver->sums[block_of(solver, instruction)].units += units;
    solver->by_class[solver->reader->instructions.items[instruction].class].units += units;
}

static void fall_out_of(struct solver *solver, const struct reader_superblock *superblock,
                        uint64_t events)
{
    if (superblock->falls_when_taken)
        add_units(solver, superblock->first + superblock->count - 1, events);
    if (superblock->falls_into != LEDGER_NONE)
        add_step(solver, ledger_reader_superblock_of(solver->reader, superblock->falls_into),
                 superblock->falls_into, events);
}

static void add_edge(struct solver *solver, uint32_t from, uint32_t to, uint64_t events)
{
    const struct ledger_reader *reader = solver->reader;
    if (to != LEDGER_NONE)
        add_step(solver, ledger_reader_superblock_of(reader, to), to, events);
    if (from == LEDGER_NONE)
        return;
    uint32_t number = ledger_reader_superblock_of(reader, from);
    const struct reader_superblock *superblock = &reader->superblocks.items[number];
    bool is_last = from + 1 == superblock->first + superblock->count;
    // A branch has no units, so their place holds how often it was taken.
    if (reader->classes.items[reader->instructions.items[from].class].branch & BRANCH_CONDITIONAL &&
        !(is_last && superblock->falls_when_taken))
        add_units(solver, from, events);
    if (!is_last)
        add_step(solver, number, from + 1, -events);
    else
        fall_out_of(solver, superblock, -events);
}

static bool add_counter(struct solver *solver, size_t number, uint64_t value)
{
    const struct ledger_reader *reader = solver->reader;
    size_t known = reader->instructions.count;
    const struct ledger_counter *counter = &reader->counters.items[number];
    uint64_t events = value * counter->weight;
    if (counter->kind == LEDGER_COUNTER_SPARE)
        return true;
    if (counter->kind == LEDGER_COUNTER_UNITS && counter->to < known) {
        uint32_t left = counter->sharers;
        for (; left && counter->to + (size_t)__builtin_ctz(left) < known; left &= left - 1)
            add_units(solver, counter->to + (uint32_t)__builtin_ctz(left), events);
        return !left;
    }
    if (counter->kind != LEDGER_COUNTER_EDGE ||
        (counter->from >= known && counter->from != LEDGER_NONE) ||
        (counter->to >= known && counter->to != LEDGER_NONE))
        return false;
    add_edge(solver, counter->from, counter->to, events);
    return true;
}

static struct error *read_counters(struct solver *solver, const struct ledger_slot *slot)
{
    TRY(slot_counters_read(&solver->values, solver->reader, slot));
    array_for_each (entry, &solver->values) {
        if (!add_counter(solver, entry->number, entry->value))
            return error_create("the ledger's counter %ju is damaged", (uintmax_t)entry->number);
    }
    return NULL;
}

static void solve_superblock(struct solver *solver, const struct reader_superblock *superblock)
{
    // Copies, since the compiler must assume that a store to a sum changes the originals.
    const struct ledger_instruction *instructions = solver->reader->instructions.items;
    const uint32_t *firsts = solver->firsts;
    struct class_sum *by_class = solver->by_class;
    uint64_t flow = 0;
    for (uint32_t block = block_of(solver, superblock->first);
         firsts[block] < superblock->first + superblock->count; block++) {
        flow += solver->steps[block];
        solver->steps[block] = 0;
        // Counters that are read while they move can disagree.
        uint64_t executions = at_least_zero(flow);
        if (solver->sums)
            solver->sums[block].executions += executions;
        for (uint32_t i = firsts[block], end = firsts[block + 1]; executions && i < end; i++)
            by_class[instructions[i].class].executions += executions;
    }
    if (flow)
        fall_out_of(solver, superblock, flow);
}

static struct error *solve_slot(struct solver *solver, const struct ledger_slot *slot,
                                struct exact_counts *totals)
{
    const struct ledger_reader *reader = solver->reader;
    TRY(read_counters(solver, slot));
    for (size_t word = reader->superblocks.count / 64 + 1; word-- > 0;) {
        while (solver->touched_superblocks[word]) {
            size_t last = 63 - (size_t)__builtin_clzll(solver->touched_superblocks[word]);
            solver->touched_superblocks[word] &= ~(UINT64_C(1) << last);
            solve_superblock(solver, &reader->superblocks.items[word * 64 + last]);
        }
    }
    for (size_t i = 0; i < reader->classes.count; i++) {
        struct class_sum *class_sum = &solver->by_class[i];
        if (class_sum->executions)
            instruction_class_add(&reader->classes.items[i], class_sum->executions,
                                  at_least_zero(class_sum->units), totals);
        *class_sum = (struct class_sum){0};
    }
    return NULL;
}

// Walks the threads backwards, so that each slot's last thread gets all that the others did not.
static void divide_among_threads(const struct ledger_reader *reader,
                                 const struct exact_counts *slot_totals,
                                 struct exact_counts *thread_counts)
{
    CLEANUP(map_deinit) struct map successors = {0};
    for (size_t i = reader->threads.count; i-- > 0;) {
        const struct ledger_thread *thread = &reader->threads.items[i].record;
        bool is_last;
        uint64_t *successor = map_insert(&successors, thread->slot, &is_last);
        thread_counts[i] = is_last ? slot_totals[thread->slot] : thread->slot_totals;
        for (size_t q = 0; !is_last && q < EXACT_QUANTITY_COUNT; q++) {
            uint64_t *later = &thread_counts[*successor].of[q];
            *later = at_least_zero(*later - thread->slot_totals.of[q]);
        }
        *successor = i;
    }
    // A thread may have come and gone between the reading of a vacant record and of its counters.
    for (size_t i = 0; i < reader->threads.count; i++) {
        const struct ledger_thread *thread = &reader->threads.items[i].record;
        for (size_t q = 0; thread->is_vacant && q < EXACT_QUANTITY_COUNT; q++) {
            uint64_t count = thread_counts[i].of[q];
            thread_counts[i].of[q] = 0;
            thread_counts[thread->shared_one - 1].of[q] += count;
        }
    }
}

// The list is made in the place of the sums.
static void list_blocks(struct solver *solver, struct ledger_counts *counts)
{
    const struct ledger_reader *reader = solver->reader;
    const struct ledger_instruction *instructions = reader->instructions.items;
    if (reader->instructions.count)
        memcpy(array_extend(&counts->instructions, reader->instructions.count), instructions,
               reader->instructions.count * sizeof *instructions);
    struct executed_block *sums = counts->blocks.items = TAKE(solver->sums);
    counts->blocks.capacity = solver->block_count;
    size_t block = 0;
    array_for_each (superblock, &reader->superblocks) {
        uint64_t address = superblock->address;
        for (; solver->firsts[block] < superblock->first + superblock->count; block++) {
            uint32_t first = solver->firsts[block], end = solver->firsts[block + 1], size = 0;
            for (uint32_t i = first; i < end; i++)
                size += instructions[i].length;
            if (sums[block].executions)
                sums[counts->blocks.count++] = (struct executed_block){
                    .address = address,
                    .executions = sums[block].executions,
                    .units = at_least_zero(sums[block].units),
                    .module = superblock->module,
                    .first = first,
                    .count = end - first,
                    .size = size,
                };
            address += size;
        }
    }
}

static struct error *add_flushed(const struct ledger_reader *reader, uint64_t flush_step,
                                 struct exact_counts *by_slot, struct ledger_counts *listed)
{
    TRY(flushed_totals_add_by_slot(reader, flush_step, by_slot));
    return listed ? flushed_totals_list(reader, flush_step, listed) : NULL;
}

static struct error *solve(struct ledger_counts *counts, const struct ledger_reader *reader,
                           bool by_instruction)
{
    *counts = (struct ledger_counts){0};
    while (counts->threads.count < reader->threads.count)
        array_push(&counts->threads);
    CLEANUP(solver_deinit) struct solver solver = solver_for(reader);
    if (by_instruction)
        solver.sums = memory_zeroed(solver.block_count, sizeof *solver.sums);
    CLEANUP_FREE struct exact_counts *totals = memory_zeroed(reader->slots.count, sizeof *totals);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < reader->slots.count; i++)
        error = solve_slot(&solver, &reader->slots.items[i], &totals[i]);
    if (!error && by_instruction)
        list_blocks(&solver, counts);
    if (!error)
        error = add_flushed(reader, reader->flush_step, totals, by_instruction ? counts : NULL);
    // After a flush since the last refresh, the counters stand for other code than we know. But the
    // totals alone then have all that had run by that refresh.
    uint64_t flush_step = ledger_reader_flush_step(reader);
    if (flush_step != reader->flush_step) {
        memset(totals, 0, reader->slots.count * sizeof *totals);
        counts->blocks.count = 0;
        error_destroy(error);
        error = add_flushed(reader, flush_step, totals, by_instruction ? counts : NULL);
    }
    if (error)
        return error;
    divide_among_threads(reader, totals, counts->threads.items);
    return NULL;
}

struct error *ledger_counts_init(struct ledger_counts *counts, const struct ledger_reader *reader)
{
    return solve(counts, reader, true);
}

struct error *ledger_counts_init_by_thread(struct ledger_counts *counts,
                                           const struct ledger_reader *reader)
{
    return solve(counts, reader, false);
}

void ledger_counts_add(struct ledger_counts *counts, const struct executed_instruction *instruction)
{
    *array_push(&counts->blocks) = (struct executed_block){
        .address = instruction->address,
        .executions = instruction->executions,
        .units = instruction->units,
        .module = instruction->module,
        .first = (uint32_t)counts->instructions.count,
        .count = 1,
        .size = instruction->length,
    };
    *array_push(&counts->instructions) =
        (struct ledger_instruction){instruction->class, instruction->length};
}

void ledger_counts_deinit(struct ledger_counts *counts)
{
    array_deinit(&counts->blocks);
    array_deinit(&counts->instructions);
    array_deinit(&counts->threads);
}

// Leaves the sum as it was at that flush, when all counters were zero.
static struct error *restart_totals(struct ledger_totals *totals,
                                    const struct ledger_reader *reader, uint64_t flush_step)
{
    CLEANUP_FREE struct exact_counts *flushed = memory_zeroed(reader->slots.count, sizeof *flushed);
    TRY(flushed_totals_add_by_slot(reader, flush_step, flushed));
    totals->sum = (struct exact_counts){0};
    for (size_t i = 0; i < reader->slots.count; i++) {
        totals->slots.items[i] = (struct exact_counts){0};
        for (size_t q = 0; q < EXACT_QUANTITY_COUNT; q++)
            totals->sum.of[q] += flushed[i].of[q];
    }
    return NULL;
}

struct error *ledger_totals_update(struct ledger_totals *totals, const struct ledger_reader *reader)
{
    CLEANUP(solver_deinit) struct solver solver = {0};
    while (totals->slots.count < reader->slots.count)
        array_push(&totals->slots);
    if (totals->flush_step != reader->flush_step)
        TRY(restart_totals(totals, reader, reader->flush_step));
    totals->flush_step = reader->flush_step;
    for (size_t i = 0; i < reader->slots.count; i++) {
        if (!ledger_reader_slot_changed(reader, i, totals->refreshes))
            continue;
        if (!solver.reader)
            solver = solver_for(reader);
        struct exact_counts now = {0}, *before = &totals->slots.items[i];
        TRY(solve_slot(&solver, &reader->slots.items[i], &now));
        for (size_t q = 0; q < EXACT_QUANTITY_COUNT; q++)
            totals->sum.of[q] += now.of[q] - before->of[q];
        *before = now;
    }
    // As in solve. The next call then starts again as well, since the reader's step will have
    // moved.
    uint64_t flush_step = ledger_reader_flush_step(reader);
    if (flush_step != reader->flush_step)
        return restart_totals(totals, reader, flush_step);
    totals->refreshes = reader->refreshes;
    return NULL;
}

void ledger_totals_deinit(struct ledger_totals *totals)
{
    array_deinit(&totals->slots);
}
