// The program's data, by where it was defined or allocated, with the misses and traffic that each
// piece caused.
#pragma once

#include "analysis/code.h"
#include "base/data_kinds.h"

struct data_object {
    struct code_row row; // its counts, and the file and line of its definition or allocation
    const struct profile_data_object *source;
    enum data_kind kind;
    const char *name;     // "grid", "u at mesh.c:12", "allocation at mesh.c:40", "[stack]"
    const char *variable; // as the source has it: "grid", "u", "m->rows[]", "a, b"; or NULL
    uint64_t bytes;       // the most that it held at once, in one process; 0: unknown
    uint64_t block_bytes; // its largest single allocation, or the variable's size; 0: unknown
};

struct data_objects {
    struct data_object *by_id;             // of the profile's `data_objects`
    ARRAY(const struct data_object *) all; // those with the most misses first
};

// Fills in the analysis's `data_objects`, and each access's `object`, once it has its accesses.
void data_objects_build(struct analysis *analysis);
void data_objects_deinit(struct data_objects *objects);
