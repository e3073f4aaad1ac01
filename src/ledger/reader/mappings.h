// Says which module lay at an address at some time. ledger/mappings.h describes the history.
#pragma once

#include "ledger/reader/reader.h"

enum {
    // How far a time that was converted from ticks may be off.
    MAPPING_TICK_SLACK_NS = 1000000
};

// A part of ledger_reader_refresh.
MUST_USE struct error *ledger_reader_refresh_mappings(struct ledger_reader *reader);

// Whether a mapping has begun or ended since the last refresh.
bool ledger_reader_mappings_are_stale(const struct ledger_reader *reader);

// NULL if the history does not say. A mapping that ended less than `slack_ns` before will do if
// there is no better. The pointer holds until the next refresh.
const struct reader_mapping *ledger_reader_mapping_at(const struct ledger_reader *reader,
                                                      uint64_t address, uint64_t time_ns,
                                                      uint64_t slack_ns);

static inline uint64_t reader_mapping_offset(const struct reader_mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->file_offset;
}
