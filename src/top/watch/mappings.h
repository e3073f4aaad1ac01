// What a running process has mapped: its code, and its ledger if it has one.
#pragma once

#include "symbols/process_maps.h"

struct code_file;

struct mapping {
    struct maps_line line;
    struct code_file *file; // found when a sample first meets it, in round `file_round`
    uint64_t file_round;
};

// `{0}` is empty.
struct mappings {
    ARRAY(struct mapping) all;
    uint64_t round; // in which they were read; 0: never, or they have changed since
};

void mappings_deinit(struct mappings *mappings);
void mappings_read(struct mappings *mappings, pid_t pid, uint64_t round);
// NULL if there is none.
struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);
