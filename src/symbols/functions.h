// Divides a module's code into functions, without debug information.
#pragma once

#include "symbols/elf_file.h"

struct function {
    uint64_t start; // link-time addresses; both are 0 for code that belongs to no known function
    uint64_t end;
    char *name;         // readable
    const char *symbol; // as the linker knows it, or NULL; for a stub, that of its target
    bool is_stub;
    bool has_aliases; // other symbols start there too
    uint32_t number;  // from 0, in the order of first use
};

// gcc moves a function's rare code far away, under a symbol such as "solve.cold".
static inline bool function_is_cold_piece(const struct function *function)
{
    return function->symbol && strstr(function->symbol, ".cold");
}

struct functions;

// `debug_file` may be NULL. Functions without a symbol are named after `module_name`. The arguments
// must outlive the result.
struct functions *functions_create(const struct elf_file *file, const struct elf_file *debug_file,
                                   const char *module_name);
void functions_destroy(struct functions *functions);

// Why symbols that the file holds could not be read, or NULL.
const char *functions_problem(const struct functions *functions);

// Never NULL. Code between two symbols is never given to either.
const struct function *functions_find(struct functions *functions, uint64_t address);
// How many bytes from `address` on are sure to be in the same function; at least 1.
uint64_t functions_reach(struct functions *functions, uint64_t address);
// The symbol whose address the dynamic linker stores in a GOT slot, or NULL.
const char *functions_symbol_in_slot(struct functions *functions, uint64_t slot);
