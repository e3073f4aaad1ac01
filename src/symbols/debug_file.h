// Finds the files that hold a module's stripped symbols and debug information, on this machine.
//
// FATHOM_DEBUG_DIRS lists folders to try before /usr/lib/debug. Only a file of this very build is
// taken. The error says why one that is named, or was found, could not be; with no error,
// `*result` is NULL if nothing points to such a file.
#pragma once

#include "symbols/elf_file.h"

// Looks where gdb does: by build id, then by .gnu_debuglink.
MUST_USE struct error *debug_file_open(const struct elf_file *module, const char *path,
                                       struct elf_file **result);
// The file that dwz has named in .gnu_debugaltlink or .debug_sup.
MUST_USE struct error *debug_file_open_supplement(const struct elf_file *file,
                                                  struct elf_file **result);
