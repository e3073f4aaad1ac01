// Where a function's first instructions leave its return address, for code without usable rules.
#pragma once

#include "symbols/module.h"

// The return address is `distance` bytes above where the register `base` points.
struct return_place {
    bool known;
    uint8_t base; // in DWARF's numbering
    uint32_t distance;
};

// Follows the function at `start` up to its first call or jump, or else to `offset`. Knows x86-64
// alone, where a return address is always on the stack.
struct return_place prologue_read(const struct module *module, uint64_t start, uint64_t offset);
