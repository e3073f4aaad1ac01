// The simulated counts of one module's instructions, summed over all processes.
#pragma once

#include "base/map.h"
#include "collect/simulation/estimates.h"

// `{0}` is empty.
struct simulated_code {
    ARRAY(struct simulated_instruction {
        uint64_t offset;
        struct instruction_estimate estimate;
    }) instructions;
    struct map index_by_offset;
    bool is_sorted;
};

void simulated_code_deinit(struct simulated_code *code);
void simulated_code_add(struct simulated_code *code, uint64_t offset,
                        const struct instruction_estimate *estimate);

// Adds to `sum` the counts of so many executions of the instruction. If no burst met it, they are
// added as not covered. A process that no burst covered has the rates of those that one did.
// Returns whether a burst met it.
bool simulated_code_add_to(const struct simulated_code *code, uint64_t offset,
                           const struct instruction_class *class, uint64_t executions,
                           struct simulated_sum *sum);

// What share of the executions of the code at `offset` were in bursts. Call it when all are added.
double simulated_code_burst_share(struct simulated_code *code, uint64_t offset);
