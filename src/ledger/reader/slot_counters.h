// Reads the counters of one slot: its array, and its list of packed ones.
#pragma once

#include "ledger/packed_counters.h"
#include "ledger/reader/reader.h"

typedef ARRAY(struct packed_entry) counter_values;

// Replaces `values` with those that are not zero, of the counters that the reader knows. A number
// may occur twice, and its values then add up.
MUST_USE struct error *slot_counters_read(counter_values *values,
                                          const struct ledger_reader *reader,
                                          const struct ledger_slot *slot);
