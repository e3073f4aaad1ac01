// A module's DWARF: which function, inlined calls and source line an address belongs to.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf_file.h"

// One copy of a function: out of line, or inlined into `caller`.
struct source_scope {
    const struct source_scope *caller; // or NULL
    const char *name;                  // readable, or NULL
    const char *file;                  // or NULL
    uint32_t first_line;
    const char *call_file; // where `caller` calls it
    uint32_t call_line;
    bool is_artificial; // a wrapper that asks to be seen as its caller, as intrinsics do
    bool is_c;          // its name is not qualified, and may be one of several aliases
};

struct source_position {
    const struct source_scope *scope; // the innermost, or NULL
    const char *file;                 // or NULL
    uint32_t line;
};

struct debug_info;

// The file must outlive the result.
MUST_USE struct error *debug_info_create(struct elf_file *file, struct debug_info **result);
void debug_info_destroy(struct debug_info *info);

Dwarf *debug_info_dwarf(const struct debug_info *info);
// What the look-ups so far could not find out, and why; or NULL.
const char *debug_info_gap(const struct debug_info *info);
// What the result points to belongs to `info`. Equal paths are equal pointers within one unit.
struct source_position debug_info_find(struct debug_info *info, uint64_t address);
// The same, and lowers `*end` to an address up to which the position stays what it is.
struct source_position debug_info_find_until(struct debug_info *info, uint64_t address,
                                             uint64_t *end);
// The file and line at which an entry is declared.
struct source_position debug_info_declaration(struct debug_info *info, Dwarf_Die *die);
