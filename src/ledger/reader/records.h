// Checks single records and enters them in a reader.
#pragma once

#include "ledger/reader/reader.h"

// `record` is followed by as many bytes as its size says. False, with no effect, if it is damaged.
bool ledger_records_take(struct ledger_reader *reader, const struct ledger_record *record,
                         uint64_t offset);

// Also terminates the thread's name, gives it its outer ids, and makes a vacant record look ended.
bool ledger_records_check_thread(const struct ledger_reader *reader, struct ledger_thread *thread);

bool ledger_records_area_fits(const struct ledger_reader *reader, uint64_t offset, uint64_t size);
