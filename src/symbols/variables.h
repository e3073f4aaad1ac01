// A module's static variables, by their link-time addresses.
#pragma once

#include "symbols/module.h"

struct variable {
    char *name; // readable: "grid", "solver::u", "/fields/"
    uint64_t size;
    const char *file; // where it is defined, or NULL
    uint32_t line;
};

struct variables;

// False if no variable starts at `address`. The caller frees the name. Only a module whose lines
// are wanted gives a file and a line.
bool module_variable(struct module *module, uint64_t address, struct variable *variable);
void variables_destroy(struct variables *variables);
