// Finds generated code in the memory of a process that is not translated. Private to this folder.
#pragma once

#include "isa/machine_code.h"
#include "symbols/generated/pieces.h"

// Adds to the index, and to the list, the code that can be reached from the instruction at
// `address` without a call, and that the index lacks at that time.
void discovery_follow(code_reader *read, void *context, uint64_t address, uint64_t time_ns,
                      struct piece_index *index, piece_list *pieces);
