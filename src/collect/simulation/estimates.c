#include "collect/simulation/estimates.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/map.h"
#include "simulate/reuse_stack.h"
#include "simulate/setup.h"
#include "simulate/trace.h"

// With fewer accesses or branches in bursts, a thread or a region does not count as covered.
static const double FEWEST_OBSERVED = 20000;

// What the exact counts say of an instruction that a burst met.
struct executed {
    double units;
};

// How many of some instructions access memory, and how many are predicted.
struct class_weight {
    uint32_t accesses;
    uint32_t branches;
};

enum {
    STRETCH_BITS = 6,
    FILTER_BITS = 18,
};

struct estimation {
    struct ledger_estimates *estimates;
    struct map indexes;
    // Bursts meet little of the code, so a bit for each stretch of addresses spares most look-ups.
    uint64_t filter[(1 << FILTER_BITS) / 64];
    ARRAY(struct executed) executed;
    struct cold_check cold_check;
};

static uint64_t key_of(uint32_t module, uint64_t address)
{
    return address ^ (uint64_t)module << 47;
}

static size_t bit_of(uint32_t module, uint64_t address)
{
    return hash_mix(module, address >> STRETCH_BITS) >> (64 - FILTER_BITS);
}

static void add_instruction(struct estimation *estimation, const struct ledger_simulated_place *at)
{
    bool added;
    uint64_t *index = map_insert(&estimation->indexes, key_of(at->module, at->address), &added);
    if (!added)
        return;
    size_t bit = bit_of(at->module, at->address);
    estimation->filter[bit / 64] |= UINT64_C(1) << bit % 64;
    *index = estimation->estimates->instructions.count;
    *array_push(&estimation->estimates->instructions) =
        (struct instruction_estimate){.module = at->module, .address = at->address};
    array_push(&estimation->executed);
}

static void add_executions(struct estimation *estimation, struct class_weight weight,
                           const struct executed_instruction *executed)
{
    const uint64_t *index =
        map_find(&estimation->indexes, key_of(executed->module, executed->address));
    if (!index || *index >= estimation->executed.count)
        return;
    struct instruction_estimate *estimate = &estimation->estimates->instructions.items[*index];
    estimate->executions += (double)executed->executions;
    estimate->sum.accesses += (double)executed->executions * weight.accesses;
    estimate->sum.branches += (double)executed->executions * weight.branches;
    estimation->executed.items[*index].units += (double)executed->units;
}

static void add_blocks(struct estimation *estimation, const struct ledger_reader *reader,
                       const struct ledger_counts *counts)
{
    CLEANUP_FREE struct class_weight *weights =
        memory_zeroed(reader->classes.count, sizeof *weights);
    for (size_t i = 0; i < reader->classes.count; i++) {
        const struct instruction_class *class = &reader->classes.items[i];
        weights[i] =
            (struct class_weight){class->loads || class->stores, class_is_predicted(class)};
    }
    array_for_each (block, &counts->blocks) {
        struct class_weight sum = {0};
        for_each_executed (executed, counts, block) {
            struct class_weight weight = weights[executed->class];
            sum.accesses += weight.accesses;
            sum.branches += weight.branches;
            size_t bit = bit_of(block->module, executed->address);
            if (estimation->filter[bit / 64] >> bit % 64 & 1)
                add_executions(estimation, weight, executed);
        }
        estimation->estimates->total.accesses += (double)block->executions * sum.accesses;
        estimation->estimates->total.branches += (double)block->executions * sum.branches;
    }
}

static void apply_rates(struct simulated_sum *sum, const struct simulated_rates *rates,
                        double times)
{
    for (int quantity = 0; quantity < SIMULATED_QUANTITIES; quantity++) {
        struct rate rate = rates->of[quantity];
        if (!rate.is_known)
            continue;
        sum->of[quantity].covered = simulated_sum_weight(sum, quantity);
        sum->of[quantity].value += rate.value * times;
        sum->of[quantity].bound += rate.bound * times;
    }
}

static size_t index_of(const struct estimation *estimation, const struct ledger_simulated_place *at)
{
    return *map_find(&estimation->indexes, key_of(at->module, at->address));
}

static double times_of(const struct estimation *estimation, const struct ledger_simulated_place *at)
{
    size_t index = index_of(estimation, at);
    return at->form == ACCESS_REPEATED
               ? estimation->executed.items[index].units
               : estimation->estimates->instructions.items[index].executions;
}

static void add_access(struct estimation *estimation, size_t index,
                       const struct ledger_simulated_access *record, bool is_full)
{
    struct instruction_estimate *instruction = &estimation->estimates->instructions.items[index];
    const struct observed_access *observed = &record->observed;
    struct simulated_rates rates = rates_of_access(observed, &estimation->cold_check, is_full);
    for (int level = 0; level < CACHE_LEVELS; level++) {
        struct rate misses = rates.of[SIMULATED_L1_MISSES + level];
        rates.of[SIMULATED_L1_STORE_MISSES + level] =
            record->place.flags & ACCESS_READS ? (struct rate){misses.is_known, 0, 0} : misses;
    }
    double times = times_of(estimation, &record->place);
    if (!(times > 0))
        return;
    struct access_estimate *access = &instruction->accesses[record->place.operand % 2];
    *access = (struct access_estimate){
        .sum.accesses = instruction->sum.accesses,
        .pattern = observed->pattern,
        .bursts = observed->filtered[BURST_WARM].bursts + observed->filtered[BURST_COLD].bursts,
        .size = record->place.size,
        .form = record->place.form,
        .flags = record->place.flags,
    };
    apply_rates(&access->sum, &rates, times);
    apply_rates(&instruction->sum, &rates, times);
    access->l1_conflicts = access->sum.of[SIMULATED_L1_MISSES].value *
                           (double)observed->pattern.l1_conflicts /
                           (double)MAX_OF(observed->detailed.l1_misses.sum, 1);
    access->l2_conflicts = access->sum.of[SIMULATED_L2_MISSES].value * rates.l2_conflicts;
    instruction->burst_executions =
        instruction->executions * MIN_OF((double)observed->executions / times, 1);
}

static void add_branch(struct instruction_estimate *instruction,
                       const struct observed_branch *observed, bool is_full)
{
    struct simulated_rates rates = rates_of_branch(observed, is_full);
    apply_rates(&instruction->sum, &rates, instruction->executions);
    instruction->burst_executions = MIN_OF((double)observed->executions, instruction->executions);
}

union simulated_record {
    struct ledger_simulated_place place;
    struct ledger_simulated_access access;
    struct ledger_simulated_branch branch;
};

static struct error *read_record(const struct ledger_reader *reader, const struct reader_place *at,
                                 union simulated_record *record)
{
    bool is_access = at->head.type == LEDGER_RECORD_SIMULATED_ACCESS;
    TRY(ledger_reader_read(reader, record,
                           is_access ? sizeof record->access : sizeof record->branch, at->offset));
    record->place.record = at->head;
    if (record->place.module >= reader->modules.count)
        return error_create("the ledger's record at byte %ju is damaged", (uintmax_t)at->offset);
    return NULL;
}

static struct error *estimate(struct estimation *estimation, const struct ledger_reader *reader,
                              const struct ledger_counts *counts, bool is_full)
{
    size_t count = reader->simulated.count;
    CLEANUP_FREE union simulated_record *records = memory_zeroed(count + 1, sizeof *records);
    for (size_t i = 0; i < count; i++) {
        TRY(read_record(reader, &reader->simulated.items[i], &records[i]));
        add_instruction(estimation, &records[i].place);
    }
    add_blocks(estimation, reader, counts);
    struct ledger_estimates *estimates = estimation->estimates;
    for (const union simulated_record *record = records; record < records + count; record++)
        if (record->place.record.type == LEDGER_RECORD_SIMULATED_ACCESS)
            cold_check_add(&estimation->cold_check, &record->access.observed,
                           times_of(estimation, &record->place));
    for (const union simulated_record *record = records; record < records + count; record++) {
        size_t index = index_of(estimation, &record->place);
        if (record->place.record.type == LEDGER_RECORD_SIMULATED_ACCESS)
            add_access(estimation, index, &record->access, is_full);
        else
            add_branch(&estimates->instructions.items[index], &record->branch.observed, is_full);
    }
    array_for_each (instruction, &estimates->instructions) {
        struct simulated_sum covered = instruction->sum;
        covered.accesses = covered.branches = 0; // the total has them already
        simulated_sum_add(&estimates->total, &covered, 1);
    }
    return NULL;
}

struct error *ledger_estimates_init(struct ledger_estimates *estimates,
                                    const struct ledger_reader *reader,
                                    const struct ledger_counts *counts, bool is_full)
{
    *estimates = (struct ledger_estimates){0};
    struct estimation estimation = {.estimates = estimates};
    struct error *error = estimate(&estimation, reader, counts, is_full);
    map_deinit(&estimation.indexes);
    array_deinit(&estimation.executed);
    return error;
}

void ledger_estimates_deinit(struct ledger_estimates *estimates)
{
    array_deinit(&estimates->instructions);
}

// How much a stretch's rates differ from burst to burst is not kept, so a tenth is assumed.
static void scale_up(struct simulated_sum *sum, enum simulated_quantity quantity, uint64_t count,
                     uint64_t observed, double step)
{
    const double assumed_spread = 0.1;
    double weight = simulated_sum_weight(sum, quantity);
    if ((double)observed < MIN_OF(FEWEST_OBSERVED, weight / 2) || !observed)
        return;
    double value = (double)count * weight / (double)observed;
    double unseen = MAX_OF(1 - (double)observed / weight, 0);
    double chance = 2 * sqrt(step * (double)count) * weight / (double)observed;
    if (value >= sum->of[quantity].value)
        sum->of[quantity] =
            (struct simulated_part){weight, value, unseen * (assumed_spread * value + chance)};
}

struct simulated_sum estimate_of_stretch(const struct observed_thread *observed,
                                         const struct exact_counts *counts)
{
    struct simulated_sum sum = {
        .accesses = (double)counts->of[EXACT_LOADS] + (double)counts->of[EXACT_STORES],
        .branches = (double)counts->of[EXACT_CONDITIONAL_BRANCHES] +
                    (double)counts->of[EXACT_INDIRECT_BRANCHES],
    };
    scale_up(&sum, SIMULATED_L1_MISSES, observed->l1_misses, observed->detailed, 1);
    scale_up(&sum, SIMULATED_TLB_MISSES, observed->tlb_misses, observed->detailed, 1);
    scale_up(&sum, SIMULATED_MISPREDICTIONS, observed->mispredictions, observed->predictions, 1);
    // Detailed bursts give only lower bounds for the outer caches, unless they saw everything.
    bool saw_most = (double)observed->detailed >= sum.accesses / 2;
    if (saw_most || observed->filtered) {
        scale_up(&sum, SIMULATED_L2_MISSES, observed->l2_misses, observed->detailed, 1);
        scale_up(&sum, SIMULATED_LAST_MISSES, observed->last_misses, observed->detailed, 1);
        scale_up(&sum, SIMULATED_WRITTEN_BYTES, observed->written_bytes, observed->detailed,
                 LINE_BYTES);
    }
    scale_up(&sum, SIMULATED_L2_MISSES, observed->filtered_l2_misses, observed->filtered,
             FILTER_RATIO);
    scale_up(&sum, SIMULATED_LAST_MISSES, observed->filtered_last_misses, observed->filtered,
             FILTER_RATIO);
    scale_up(&sum, SIMULATED_WRITTEN_BYTES, observed->filtered_written_bytes, observed->filtered,
             FILTER_RATIO * LINE_BYTES);
    return sum;
}

// A thread that has all the work but no figure of its own, as in a short run, gets the process's.
static void scale_to_total(struct simulated_sum *threads, size_t count,
                           const struct simulated_sum *total, enum simulated_quantity quantity)
{
    struct simulated_sum all = {0};
    struct simulated_part whole;
    for (size_t i = 0; i < count; i++)
        simulated_sum_add(&all, &threads[i], 1);
    bool is_known = simulated_sum_estimate(total, quantity, &whole);
    double weight = simulated_sum_weight(&all, quantity);
    const struct simulated_part seen = all.of[quantity];
    for (struct simulated_sum *thread = threads; thread < threads + count; thread++) {
        double own_weight = simulated_sum_weight(thread, quantity);
        struct simulated_part *part = &thread->of[quantity];
        bool is_covered = part->covered > 0 || thread->of[SIMULATED_L1_MISSES].covered > 0;
        double share = part->covered > 0 && seen.value > 0
                           ? part->value / seen.value * seen.covered / weight
                           : own_weight / weight;
        *part = is_known && is_covered
                    ? (struct simulated_part){own_weight, whole.value * share, whole.bound * share}
                    : (struct simulated_part){0};
    }
}

struct simulated_sum *ledger_estimates_by_thread(const struct ledger_estimates *estimates,
                                                 const struct ledger_reader *reader,
                                                 const struct ledger_counts *counts)
{
    size_t count = MIN_OF(reader->threads.count, counts->threads.count);
    struct simulated_sum *threads = memory_zeroed(reader->threads.count + 1, sizeof *threads);
    for (size_t i = 0; i < count; i++)
        threads[i] = estimate_of_stretch(&reader->threads.items[i].record.simulated,
                                         &counts->threads.items[i]);
    // L1 goes last, since it tells the others which threads were covered.
    for (int quantity = SIMULATED_QUANTITIES; quantity-- > 0;)
        scale_to_total(threads, count, &estimates->total, quantity);
    return threads;
}
