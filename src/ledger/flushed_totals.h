// The exact counts up to the last flush of the code cache.
//
// A flush adds what the counters say to the totals here, and then empties the code shelf and the
// counters. The counts of a process are thus its totals plus the solution of its counters. The
// process may be killed at any moment, so one store to the header's `flush_step` must switch from
// the old sum to the new:
//
//   1. Each total that the flush changes keeps its old value in `before`, and gets the flush's
//      number. Readers go on using `before`.
//   2. `flush_step` becomes odd. The flush now counts: readers use `after`, and ignore the code
//      shelf and the counters.
//   3. When those are empty, `flush_step` becomes even again.
//
// Both kinds of record form a list from the header backwards through the file, so that a reader
// finds even those that are newer than its last refresh. The order of `after`, `flush` and `before`
// is the reverse of the order in which they are written, for readers of a live ledger.
#pragma once

#include <stdbool.h>

#include "ledger/layout.h"

enum {
    LEDGER_TOTALS_PER_RECORD = 256
};

struct ledger_slot_total {
    struct ledger_record record;
    uint32_t slot;
    uint64_t earlier; // the offset of the next in the list, or 0
    struct exact_counts after;
    uint32_t flush; // the last that changed it, counted from 1
    struct exact_counts before;
};

struct instruction_events {
    uint64_t executions;
    uint64_t units; // for a conditional branch, how often it was taken
};

// Summed over threads. Generated code comes in endless variety, so what has no kept piece
// (generated_code.h) has one total for each class, whose offset and length are 0.
struct ledger_instruction_total {
    struct instruction_events after;
    uint32_t module;
    uint32_t offset; // from the module's start
    uint16_t class;
    uint8_t length;
    uint32_t flush;
    struct instruction_events before;
};

struct ledger_instruction_totals {
    struct ledger_record record;
    uint64_t earlier;
    struct ledger_instruction_total entries[LEDGER_TOTALS_PER_RECORD]; // zero until they are used
};

static inline bool flush_step_is_emptying(uint64_t step)
{
    return step % 2;
}

// The number of the last flush that counts.
static inline uint32_t flush_step_completed(uint64_t step)
{
    return (uint32_t)((step + 1) / 2);
}
