// Solves a ledger's edge counters into exact counts, by instruction and by thread.
#pragma once

#include "ledger/reader/reader.h"

// Summed over threads. An address recurs if it was translated more than once. Generated code whose
// piece went at a flush of the code cache is known only by class: its `length` is 0, and its
// `taken` means nothing.
struct executed_instruction {
    uint64_t address;
    uint64_t executions; // never 0
    union {
        uint64_t units; // see instruction_class_add
        uint64_t taken; // of a conditional branch, which has no units
    };
    uint32_t module; // in the reader's `modules`
    uint16_t class;  // in the reader's `classes`
    uint8_t length;
};

struct ledger_counts {
    // These come superblock by superblock, and so mostly in the order of their addresses.
    ARRAY(struct executed_instruction) instructions;
    ARRAY(struct exact_counts) threads; // one for each of the reader's `threads`
};

// Reads the counters as they are now, for the code that the reader knew at its last refresh. The
// caller deinits `counts` after a failure too.
MUST_USE struct error *ledger_counts_init(struct ledger_counts *counts,
                                          const struct ledger_reader *reader);
// The same without the list of `instructions`, which takes most of the time.
MUST_USE struct error *ledger_counts_init_by_thread(struct ledger_counts *counts,
                                                    const struct ledger_reader *reader);
void ledger_counts_deinit(struct ledger_counts *counts);

// The counts of a whole ledger so far. It starts as `{0}`.
struct ledger_totals {
    struct exact_counts sum;
    ARRAY(struct exact_counts) slots;
    // The reader's, at the last update:
    uint32_t refreshes;
    uint64_t flush_step;
};

// Solves only the slots that have changed since the last call.
MUST_USE struct error *ledger_totals_update(struct ledger_totals *totals,
                                            const struct ledger_reader *reader);
void ledger_totals_deinit(struct ledger_totals *totals);
