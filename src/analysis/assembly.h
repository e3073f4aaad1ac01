// The instructions that a profile holds, by function, with their samples.
#pragma once

#include "analysis/analysis.h"

struct assembly_line {
    const struct profile_instruction *instruction;
    struct times self;
};

// With all that was inlined into it.
struct assembly_function {
    profile_id function;
    ARRAY(struct assembly_line) lines; // in address order
    struct times self;                 // these two of its lines
    uint64_t executions;
    bool is_partial; // the counts lack those of some host
};

typedef ARRAY(struct assembly_function) assembly;

// The busiest function first.
assembly assembly_build(const struct analysis *analysis);
void assembly_deinit(assembly *functions);

// Keeps only the instructions of the functions that `name` stands for, inlined or not: those of
// that name, or else those whose names end with it, or else those whose names hold it.
MUST_USE struct error *assembly_select(assembly *functions, const struct profile *profile,
                                       const char *name);
