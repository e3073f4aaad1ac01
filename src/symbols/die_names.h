// The names of functions and files in DWARF entries. The caller frees the results.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "base/map.h"
#include "symbols/range_index.h"

// Which entries of a file lie in which namespaces, types and functions. `{0}` is empty.
struct die_nesting {
    ARRAY(struct range_index) units; // the ranges are of the entries' bytes in memory
    struct map number_by_unit;
};

void die_nesting_deinit(struct die_nesting *nesting);

// The readable name of a function or of an inlined call, with its namespaces or Fortran module.
// NULL if it has none, or is assembly code.
char *die_function_name(struct die_nesting *nesting, Dwarf_Die *die);
// Whether it is written in C, whose names are not qualified.
bool die_is_c(Dwarf_Die *die);

// The full path of a file that the line table of `unit` names.
char *die_source_path(Dwarf_Die *unit, const char *file);
