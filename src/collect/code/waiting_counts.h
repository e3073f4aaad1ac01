// Tells the instructions that were spent waiting from those that did work.
#pragma once

#include "collect/code/tally.h"

// One flag for each of the tally's entries. The caller frees them.
bool *waiting_entries(const struct tally *tally);
