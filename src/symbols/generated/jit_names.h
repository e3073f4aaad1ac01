// Turns the names that JIT compilers give to code back into those that people wrote. Private to
// this folder.
#pragma once

#include <stdint.h>

// Some names also say where the function is defined. The caller frees both texts.
struct jit_name {
    char *function;
    char *file; // or NULL
    uint32_t line;
};

struct jit_name jit_name_read(const char *symbol);
