// Writes the hot accesses and branches of one module into a profile. It has their strides and
// shares, and no address or value of the program's data.
#pragma once

#include "collect/objects/rows.h"
#include "collect/simulation/code.h"
#include "symbols/module.h"

// `whole` is the sum over all modules, by which an instruction is judged to be hot.
void access_rows_write(const struct simulated_code *code, struct module *module,
                       const struct simulated_sum *whole, const struct data_rows *objects,
                       struct profile_writer *writer);
