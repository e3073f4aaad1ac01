// Tells the instructions that were spent waiting from those that did work.
#pragma once

#include "collect/code/module_counts.h"

// One flag for each of the module's counts's entries. The caller frees them.
bool *waiting_entries(const struct module_counts *executed);
