// Turns sampled addresses into a mix of instructions and the hottest functions. A file of code is
// read once for all the processes that run it, and closed when none has for a while.
#pragma once

#include "top/watch/mappings.h"
#include "top/watch/row.h"

typedef ARRAY(uint64_t) address_list;

// `{0}` is empty.
struct code_files {
    ARRAY(struct code_file *) all;
    uint64_t round;
    bool lacked_descriptors; // in this round
};

void code_files_deinit(struct code_files *files);
// The names that rows were given before may go. Rounds count from 1.
void code_files_start_round(struct code_files *files, uint64_t round);

// Sets the row's `mix` and `functions`. Returns why it has no mix, or NULL.
const char *code_files_describe(struct code_files *files, struct mappings *mappings,
                                const address_list *addresses, struct task_row *row);
