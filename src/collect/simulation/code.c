#include "collect/simulation/code.h"

// Only accesses and branches have records. A basic block ends in a branch, so one is seldom
// farther.
enum {
    FARTHEST_RECORD = 512
};

void simulated_code_deinit(struct simulated_code *code)
{
    array_deinit(&code->instructions);
    map_deinit(&code->index_by_offset);
}

static void add_access(struct access_estimate *total, const struct access_estimate *more)
{
    if (!more->size)
        return;
    simulated_sum_add(&total->sum, &more->sum, 1);
    observed_pattern_add(&total->pattern, &more->pattern);
    total->l1_conflicts += more->l1_conflicts;
    total->l2_conflicts += more->l2_conflicts;
    total->size = more->size;
    total->form = more->form;
    total->flags = more->flags;
}

void simulated_code_add(struct simulated_code *code, uint64_t offset,
                        const struct instruction_estimate *estimate)
{
    bool added;
    uint64_t *index = map_insert(&code->index_by_offset, offset, &added);
    if (added) {
        *index = code->instructions.count;
        array_push(&code->instructions)->offset = offset;
        code->is_sorted = false;
    }
    struct instruction_estimate *total = &code->instructions.items[*index].estimate;
    total->executions += estimate->executions;
    total->burst_executions += estimate->burst_executions;
    simulated_sum_add(&total->sum, &estimate->sum, 1);
    for (size_t i = 0; i < COUNT_OF(total->accesses); i++)
        add_access(&total->accesses[i], &estimate->accesses[i]);
}

bool simulated_code_add_to(const struct simulated_code *code, uint64_t offset,
                           const struct instruction_class *class, uint64_t executions,
                           struct simulated_sum *sum)
{
    double accesses = class->loads || class->stores ? (double)executions : 0;
    double branches = class_is_predicted(class) ? (double)executions : 0;
    const uint64_t *index =
        accesses > 0 || branches > 0 ? map_find(&code->index_by_offset, offset) : NULL;
    if (!index) {
        sum->accesses += accesses;
        sum->branches += branches;
        return false;
    }
    struct simulated_sum own = {.accesses = accesses, .branches = branches};
    for (int quantity = 0; quantity < SIMULATED_QUANTITIES; quantity++) {
        struct simulated_part seen = code->instructions.items[*index].estimate.sum.of[quantity];
        double weight = simulated_sum_weight(&own, quantity);
        if (seen.covered > 0)
            own.of[quantity] = (struct simulated_part){weight, seen.value * weight / seen.covered,
                                                       seen.bound * weight / seen.covered};
    }
    simulated_sum_add(sum, &own, 1);
    return true;
}

static int compare_offsets(const void *first, const void *second)
{
    return COMPARE(((const struct simulated_instruction *)first)->offset,
                   ((const struct simulated_instruction *)second)->offset);
}

static void sort(struct simulated_code *code)
{
    array_sort(&code->instructions, compare_offsets);
    for (size_t i = 0; i < code->instructions.count; i++)
        *map_insert(&code->index_by_offset, code->instructions.items[i].offset, NULL) = i;
    code->is_sorted = true;
}

double simulated_code_burst_share(struct simulated_code *code, uint64_t offset)
{
    if (!code->is_sorted)
        sort(code);
    size_t low = 0;
    for (size_t high = code->instructions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (code->instructions.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == code->instructions.count)
        return 0;
    const struct simulated_instruction *next = &code->instructions.items[low];
    return next->offset - offset <= FARTHEST_RECORD && next->estimate.executions > 0
               ? next->estimate.burst_executions / next->estimate.executions
               : 0;
}
