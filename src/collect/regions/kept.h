// What is kept of a ledger's regions once it has been read.
#pragma once

#include "collect/used_modules.h"
#include "ledger/reader/regions.h"

// No pointers, so that the journal can store it as it is.
struct kept_address {
    uint32_t module_plus_1; // in `modules`; 0 if the address is unknown
    uint32_t line;          // as the program gave it, or 0
    uint64_t offset;        // of the call, in the module's file
};

struct kept_region {
    struct region_figures figures;
    struct kept_address begin, end;
    char *label;
    char *file; // as the program gave it, or ""
    ARRAY(struct region_event) events;
};

struct kept_misuse {
    struct kept_address place;
    uint64_t count;
    char *problem;
    char *subject;
    char *file;
};

struct kept_regions {
    module_record_list modules;
    ARRAY(struct kept_region) regions;
    ARRAY(struct kept_misuse) misuses;
};

// After a failure it holds what came before the damage. `end_ns` ends the calls that are open.
MUST_USE struct error *kept_regions_read(struct kept_regions *kept,
                                         const struct ledger_reader *reader,
                                         const struct ledger_counts *counts, uint64_t end_ns);
void kept_region_deinit(struct kept_region *region);
void kept_misuse_deinit(struct kept_misuse *misuse);
void kept_regions_deinit(struct kept_regions *kept);
