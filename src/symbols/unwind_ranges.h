// The extent of each function that has unwinding rules. Stripping leaves these in place.
#pragma once

#include "symbols/elf_file.h"
#include "symbols/range_index.h"

// Adds the link-time addresses that each entry of .eh_frame covers, and sorts the index.
void unwind_ranges_read(const struct elf_file *file, struct range_index *index);
