// Which code a process image has at which address, and had there until a moment ago.
//
// The ledger's history of mappings says so first. It lacks what a native process has mapped since
// its agent last looked, and all of a process that has no agent. That is found in /proc, and added.
#pragma once

#include "base/text.h"
#include "ledger/reader/reader.h"

struct code_range {
    uint64_t start;
    uint64_t end;
    uint32_t module; // among the added ones
    uint64_t replaced_ns;
};

struct code_module {
    struct reader_module record;
    struct module *module; // opened when a sample first meets it
};

typedef ARRAY(struct code_range) code_range_list;

// It borrows `reader`; the rest starts as zeros.
struct address_map {
    const struct ledger_reader *reader;
    ARRAY(struct code_module) recorded; // for each of the reader's modules, whose path it borrows
    ARRAY(struct code_module) added;
    code_range_list current; // of the added ones; ascending, and disjoint
    code_range_list replaced;
};

void address_map_deinit(struct address_map *map);

// Copies the record. It takes the place of the added ones that it overlaps.
void address_map_add(struct address_map *map, const struct reader_module *record);
// Call it when no time before the last record will be looked up again.
void address_map_forget_replaced(struct address_map *map);
// Drops the files that have been added, since others may have taken their place.
void address_map_forget_files(struct address_map *map);

bool address_map_holds(const struct address_map *map, uint64_t address, uint64_t time_ns);
// The module that held `address` at that time, or NULL. `*offset` is then the place in its file.
struct code_module *address_map_find(struct address_map *map, uint64_t address, uint64_t time_ns,
                                     uint64_t *offset);

static inline bool code_module_is_generated(const struct code_module *module)
{
    // A compiler that maps its code twice uses a memfd. An ELF file in one has a build id.
    const struct reader_module *record = &module->record;
    return record->is_generated || strcmp(record->path, "[generated]") == 0 ||
           (starts_with(record->path, "/memfd:") && !record->build_id_size);
}
