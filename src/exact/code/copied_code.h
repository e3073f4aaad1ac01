// Knows a module's code again after the program has put a copy in its place, as programs and
// libraries do that want their code in huge pages. The caller holds the process lock.
#pragma once

#include "ledger/mappings.h"

// Whether a file's code has ever been mapped in `range`.
bool copied_code_may_lie_in(const struct mapping_history *history, struct range range);

// Opens the file that was mapped at `address`, if the page there still holds the same bytes, and
// gives its module. Otherwise it returns -1.
int copied_code_open(const struct mapping_history *history, uint64_t address,
                     const struct ledger_module **module);
