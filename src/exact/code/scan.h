// Decodes the program's code into new superblocks, and records them in the ledger.
#pragma once

#include "exact/code/superblocks.h"

// The caller holds the process lock. NULL if the CPU could not fetch the instruction at `address`.
// Goes native if it cannot be translated.
struct superblock *scan(uint64_t address);
