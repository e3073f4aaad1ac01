// Finds the file that holds a module's stripped symbols and debug information, on this machine.
#pragma once

#include "symbols/elf_file.h"

// Looks where gdb does: by build id, then by .gnu_debuglink. FATHOM_DEBUG_DIRS lists folders to try
// before /usr/lib/debug. NULL if there is none that belongs to this very build.
struct elf_file *debug_file_open(const struct elf_file *module, const char *path);
