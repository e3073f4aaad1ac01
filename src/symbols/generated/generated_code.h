// The generated code of one process image: what ran where and when, and what it was called.
//
// Names may come late, so code is divided into functions only when the image has ended. Until then
// the PCs of its samples have the offset 0, which is `[generated code]`.
#pragma once

#include "ledger/reader/counts.h"
#include "symbols/address_map.h"
#include "symbols/symbolizer.h"
#include "symbols/unwind/pc_table.h"

struct generated_code;

// What is to be said of an image's generated code.
struct generated_outcome {
    bool lacks_names; // a notable part of it does
    bool lacks_lines;
    const char *problems[2]; // with the compiler's files, or NULL; they last as long as the code
};

// It borrows both. Code that is never generated costs nothing.
struct generated_code *generated_code_create(struct symbolizer *symbolizer,
                                             const struct ledger_reader *reader);
void generated_code_destroy(struct generated_code *code);
struct symbolizer *generated_code_symbolizer(const struct generated_code *code);

// After each refresh of the reader.
void generated_code_refresh(struct generated_code *code);
// Whether any has run.
bool generated_code_exists(const struct generated_code *code);
// Lets it read the process's memory, whose id means the same to us.
void generated_code_allow_reading(struct generated_code *code);

// The PC, with its unwinding rules, of an instruction or of the call before a return address.
uint32_t generated_code_pc(struct generated_code *code, const struct address_map *map,
                           struct pc_table *pcs, uint64_t address, bool is_return,
                           uint64_t time_ns);
bool generated_code_follows_call(struct generated_code *code, uint64_t address, uint64_t time_ns);

// Makes the functions, and gives the PCs their offsets.
struct generated_outcome generated_code_finish(struct generated_code *code,
                                               const struct ledger_counts *counts);
// After that: the module and the offset of what the ledger knows by one of its modules and an
// address, whether it is generated or not.
struct module *generated_code_module(const struct generated_code *code, uint32_t module);
uint64_t generated_code_offset(const struct generated_code *code, uint32_t module,
                               uint64_t address);
