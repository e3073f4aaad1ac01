// Which code a process image has at which address, and had there earlier.
#pragma once

#include "ledger/reader/reader.h"

struct code_range {
    uint64_t start;
    uint64_t end;
    uint32_t mapping;
    uint64_t replaced_ns;
};

struct code_mapping {
    struct reader_module record;
    struct module *module; // opened when a sample first meets it
};

typedef ARRAY(struct code_range) code_range_list;

// `{0}` is empty.
struct address_map {
    ARRAY(struct code_mapping) mappings;
    code_range_list current; // ascending, and disjoint
    code_range_list replaced;
};

void address_map_deinit(struct address_map *map);

// Copies the record. It takes the place of what it overlaps.
void address_map_add(struct address_map *map, const struct reader_module *record);
// Call it when no time before the last record will be looked up again.
void address_map_forget_replaced(struct address_map *map);

bool address_map_holds(const struct address_map *map, uint64_t address);
// The mapping that held `address` at that time, or NULL. The agent may record a library some time
// after it was loaded, so an address that nothing held yet gives the next mapping there.
struct code_mapping *address_map_find(const struct address_map *map, uint64_t address,
                                      uint64_t time_ns);

static inline uint64_t code_mapping_offset(const struct code_mapping *mapping, uint64_t address)
{
    return address - mapping->record.start + mapping->record.file_offset;
}
