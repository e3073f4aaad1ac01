#include "collect/simulation/sum.h"

#include "base/macros.h"
#include "simulate/setup.h"

static const double LEAST_COVERED_SHARE = 0.5;

static const struct output {
    const char *name;
    enum simulated_quantity quantity;
    double factor;
} outputs[] = {
    {"l1d_misses", SIMULATED_L1_MISSES, 1},
    {"l2_misses", SIMULATED_L2_MISSES, 1},
    {"llc_accesses", SIMULATED_L2_MISSES, 1},
    {"llc_misses", SIMULATED_LAST_MISSES, 1},
    {"tlb_misses", SIMULATED_TLB_MISSES, 1},
    {"branch_misses", SIMULATED_MISPREDICTIONS, 1},
    {"dram_read_bytes", SIMULATED_LAST_MISSES, LINE_BYTES},
    {"dram_write_bytes", SIMULATED_WRITTEN_BYTES, 1},
    {"dram_read_bytes_half_llc", SIMULATED_HALF_LAST_MISSES, LINE_BYTES},
    {"l1d_store_misses", SIMULATED_L1_STORE_MISSES, 1},
    {"l2_store_misses", SIMULATED_L2_STORE_MISSES, 1},
    {"llc_store_misses", SIMULATED_LAST_STORE_MISSES, 1},
};

bool class_is_predicted(const struct instruction_class *class)
{
    return class->branch & (BRANCH_CONDITIONAL | BRANCH_INDIRECT);
}

void simulated_sum_add(struct simulated_sum *sum, const struct simulated_sum *more, double factor)
{
    sum->accesses += factor * more->accesses;
    sum->branches += factor * more->branches;
    for (int quantity = 0; quantity < SIMULATED_QUANTITIES; quantity++) {
        sum->of[quantity].covered += factor * more->of[quantity].covered;
        sum->of[quantity].value += factor * more->of[quantity].value;
        sum->of[quantity].bound += factor * more->of[quantity].bound;
    }
}

// Code that bursts have covered, and that has no accesses or no branches, truly misses none.
static bool is_covered_at_all(const struct simulated_sum *sum)
{
    return sum->of[SIMULATED_L1_MISSES].covered > 0 ||
           sum->of[SIMULATED_MISPREDICTIONS].covered > 0;
}

bool simulated_sum_estimate(const struct simulated_sum *sum, enum simulated_quantity quantity,
                            struct simulated_part *estimate)
{
    double weight = simulated_sum_weight(sum, quantity);
    *estimate = sum->of[quantity];
    if (!(weight > 0))
        return is_covered_at_all(sum);
    if (!(estimate->covered >= LEAST_COVERED_SHARE * weight))
        return false;
    // The rest is taken to be like the part that was covered, and may be quite unlike it.
    double rest = estimate->value * MAX_OF(weight / estimate->covered - 1, 0);
    estimate->value += rest;
    estimate->bound += rest;
    return true;
}

static bool count_of(const struct simulated_sum *sum, const struct output *output,
                     struct profile_count *count)
{
    const double largest = 0x1p62;
    struct simulated_part estimate;
    if (!simulated_sum_estimate(sum, output->quantity, &estimate) || !(estimate.value >= 0))
        return false;
    *count = (struct profile_count){
        .quantity = output->name,
        .value = (uint64_t)MIN_OF(estimate.value * output->factor + 0.5, largest),
        .source = "simulated",
        .estimate = true,
        .error_bound = (float)MIN_OF(MAX_OF(estimate.bound * output->factor, 0), largest),
        .keeps_zero = true,
    };
    return true;
}

size_t simulated_sum_counts(const struct simulated_sum *sum,
                            struct profile_count counts[MOST_SIMULATED_COUNTS])
{
    _Static_assert(COUNT_OF(outputs) <= MOST_SIMULATED_COUNTS, "");
    size_t known = 0;
    for (const struct output *output = outputs; output < outputs + COUNT_OF(outputs); output++)
        known += count_of(sum, output, &counts[known]);
    return known;
}

void simulated_sum_write(const struct simulated_sum *sum, struct profile_writer *writer,
                         struct profile_scope scope, bool is_partial)
{
    struct profile_count count;
    for (const struct output *output = outputs; output < outputs + COUNT_OF(outputs); output++) {
        if (!count_of(sum, output, &count))
            continue;
        count.partial = is_partial;
        profile_add_count(writer, scope, &count);
    }
}

void simulated_sum_write_for_code(const struct simulated_sum *sum, struct profile_writer *writer,
                                  enum profile_table table, profile_id owner)
{
    struct profile_count count;
    for (const struct output *output = outputs; output < outputs + COUNT_OF(outputs); output++) {
        if (!is_of_stores(output->quantity) && count_of(sum, output, &count))
            profile_add_code_count(writer, table, owner, 0, &count);
    }
}

void simulated_write_absence(struct profile_writer *writer, struct profile_scope scope,
                             const char *reason, const char *remedy)
{
    for (const struct output *output = outputs; output < outputs + COUNT_OF(outputs); output++)
        profile_add_absence(writer, scope, output->name, reason, remedy);
}
