// What a running process has mapped: its code, and its ledger if it has one.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"

struct code_file;

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    char *path;             // empty for anonymous memory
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

// An O_PATH descriptor of the very file that is mapped, as the process sees its file systems; or
// -1. The path is another user's to choose, so it opens nothing that might be a device.
int mapping_locate(const struct mapping *mapping, pid_t pid);
