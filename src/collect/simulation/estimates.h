// One ledger's simulated counts. Each instruction's misses are its rate in the bursts times its
// exact executions, so code that a burst happened to see much or little of weighs what it should.
#pragma once

#include "collect/simulation/sum.h"
#include "ledger/reader/counts.h"
#include "ledger/simulation.h"

struct access_estimate {
    struct simulated_sum sum;
    struct observed_pattern pattern;
    double l1_conflicts; // of the sum's misses
    double l2_conflicts;
    uint64_t bursts; // that met it, in one ledger; 0 in a full simulation
    uint16_t size;   // 0 if the instruction has no such operand, or no burst met it
    uint8_t form;
    uint8_t flags;
};

struct instruction_estimate {
    uint32_t module; // in the reader's
    uint64_t address;
    double executions;
    double burst_executions; // of those
    struct simulated_sum sum;
    struct access_estimate accesses[2];
};

struct ledger_estimates {
    ARRAY(struct instruction_estimate) instructions; // those that a burst met
    struct simulated_sum total;                      // with those that none did
};

// The caller deinits `estimates` after a failure too.
MUST_USE struct error *ledger_estimates_init(struct ledger_estimates *estimates,
                                             const struct ledger_reader *reader,
                                             const struct ledger_counts *counts, bool is_full);
void ledger_estimates_deinit(struct ledger_estimates *estimates);

// Divides the total among the reader's threads, by what each saw in its own bursts. The caller
// frees the array.
struct simulated_sum *ledger_estimates_by_thread(const struct ledger_estimates *estimates,
                                                 const struct ledger_reader *reader,
                                                 const struct ledger_counts *counts);

// The counts of a stretch of one thread's life, such as a region, from how much its `observed` sums
// and its exact `counts` grew in it. It is coarser than the estimate by instruction, since bursts
// see more of the code that they slow down least.
struct simulated_sum estimate_of_stretch(const struct observed_thread *observed,
                                         const struct exact_counts *counts);
