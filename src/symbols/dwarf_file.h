// A file's DWARF, opened together with the other files that hold parts of it.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf_file.h"

struct dwarf_file {
    const struct elf_file *elf;
    Dwarf *dwarf;
    const Elf_Data *lines; // .debug_line, or NULL
    Elf_Scn *line_section;
    uint8_t *line_headers; // what libdw is given in its place
    // dwz moves what several files have in common to a supplement.
    struct elf_file *supplement;
    Dwarf *supplement_dwarf;
    struct error *no_supplement; // why one that is needed is missing, or NULL
};

// `elf` must outlive the result, which needs no closing after a failure.
MUST_USE struct error *dwarf_file_open(struct dwarf_file *file, struct elf_file *elf);
void dwarf_file_close(struct dwarf_file *file);

// The source files that a unit names, or NULL after an error of libdw. Ask for those of a skeleton
// before those of its split unit.
Dwarf_Files *dwarf_file_sources(struct dwarf_file *file, Dwarf_Die *unit);

// Sets `entries` to the entry that holds the unit's functions: its own, or that in a .dwo file.
// Otherwise it returns why they cannot be read, which the caller frees.
char *dwarf_file_entries(const struct dwarf_file *file, Dwarf_Die *unit, Dwarf_Die *entries);
