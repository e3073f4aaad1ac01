// Turns the code addresses in a ledger's records into modules and file offsets, which outlast the
// ledger. It keeps a copy of each module that is used, and of no other.
#pragma once

#include "base/map.h"
#include "ledger/reader/reader.h"

typedef ARRAY(struct reader_module) module_record_list;

// It borrows `reader` and `used`; the rest starts as zeros.
struct used_modules {
    const struct ledger_reader *reader;
    module_record_list *used;
    struct map numbers; // in `used`, by the reader's number
};

void used_modules_deinit(struct used_modules *modules);

// The number in `used` of the module that held `address` at that time, or LEDGER_NONE.
uint32_t used_modules_find(struct used_modules *modules, uint64_t address, uint64_t time_ns,
                           uint64_t *offset);
