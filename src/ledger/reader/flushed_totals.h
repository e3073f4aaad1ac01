// Reads the counts up to the last flush of the code cache (ledger/flushed_totals.h).
#pragma once

#include "ledger/reader/counts.h"

// Both give the totals as they are after `flush_step`, or later if the process flushes meanwhile.
// They leave out slots, modules and classes that are newer than the reader's last refresh.

// Adds to `totals`, which has room for each of the reader's slots.
MUST_USE struct error *flushed_totals_add_by_slot(const struct ledger_reader *reader,
                                                  uint64_t flush_step, struct exact_counts *totals);
// Appends to the list of `instructions`.
MUST_USE struct error *flushed_totals_list(const struct ledger_reader *reader, uint64_t flush_step,
                                           struct ledger_counts *counts);
