// The extent of each function that has unwinding rules. Stripping leaves these in place.
#pragma once

#include "base/map.h"
#include "symbols/elf_file.h"
#include "symbols/range_index.h"

// Set `file`, and leave the rest zero.
struct unwind_ranges {
    const struct elf_file *file;
    bool loaded;
    Elf_Data *entries; // .eh_frame, or NULL
    uint64_t entries_address;
    struct map encodings; // of addresses, by the offset of a common entry
    // The linker's table of those entries, in the order of their code.
    const uint8_t *table;
    size_t table_count;
    uint64_t table_base;
    struct range_index all; // only where there is no such table
};

void unwind_ranges_deinit(struct unwind_ranges *ranges);

// These take and give link-time addresses. The range is empty if none holds the address.
struct indexed_range unwind_ranges_find(struct unwind_ranges *ranges, uint64_t address);
// Where the first range after the address starts, or UINT64_MAX.
uint64_t unwind_ranges_next_start(struct unwind_ranges *ranges, uint64_t address);
