// The inside of a module, for this folder and for the collector, which reads its code and data.
// data.
#pragma once

#include "catalog/wait_rules.h"
#include "ledger/generated_code.h"
#include "symbols/places.h"

#define VDSO_PATH "[vdso]"

// All but the file itself is read when first needed.
struct module {
    char *path;
    const char *name; // the end of `path`
    char *build_id;
    struct container *container;            // where its sources are; NULL for the host
    bool has_kept_files;                    // see container_files.h
    const struct symbol_provider *provider; // NULL if there is a problem
    struct elf_file *file;                  // NULL if there is a problem
    struct generated_functions *generated;  // what stands for the file of generated code, or NULL
    struct timespec built;                  // a source file that is newer has other lines
    struct error *problem;                  // or NULL
    struct function anywhere;               // all of its code, if there is no file
    bool wants_lines;
    bool deserves_lines; // by its share of the run
    bool expects_lines;  // they may be wanted in the end, so they are prepared
    struct wait_rules *wait_rules;

    bool sought_debug_file;
    bool sought_debug_info;
    bool sought_cfi;
    bool sought_compiler;
    struct elf_file *debug_file;
    uint64_t lines_cost_ns;
    struct debug_info *debug_info;
    struct error *no_lines; // why one of those two could not be had, or NULL
    Dwarf_CFI *cfi;
    char *compiler;
    struct functions *functions;
    struct variables *variables;
    struct python_code *python; // only in the module of python_provider.h
    struct waits *waits;
    struct places places;
    // Instructions are mostly asked about in order, so the last answer is kept with its extent.
    const struct code_place *last_place;
    uint64_t last_offset;
    uint64_t last_reach;
};

// Takes `file`, or else `problem`.
struct module *module_create(const char *path, const char *build_id, struct elf_file *file,
                             struct error *problem, struct wait_rules *wait_rules);
void module_destroy(struct module *module);

const struct function *module_function(struct module *module, uint64_t offset);
// How many bytes from `offset` on are sure to be in the same function; at least 1.
uint64_t module_function_reach(struct module *module, uint64_t offset);
// The function that a branch leads to. NULL if the module cannot tell.
const struct function *module_function_at_address(struct module *module, uint64_t address);
// The symbol whose address the dynamic linker stores in a GOT slot, or NULL.
const char *module_symbol_in_slot(struct module *module, uint64_t slot);
// Whether a parallel runtime's code, not merely a clock or a lock, may be at `offset`.
bool module_is_runtime_at(struct module *module, uint64_t offset);
