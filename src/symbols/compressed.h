// The compressed parts of an ELF file.
#pragma once

#include "symbols/elf_file.h"

// Puts in place the contents of the debug sections that give names, lines and unwinding rules.
// libdw would pass over those that it cannot inflate, and before elfutils 0.189 it knows no zstd.
MUST_USE struct error *debug_sections_inflate(struct elf_file *file);

// Opens the MiniDebugInfo in .gnu_debugdata: a file with the symbols that were stripped from this
// one, as Fedora, RHEL and their kin ship it. `*result` stays as it is if there is none.
MUST_USE struct error *mini_debug_info_open(const struct elf_file *file, struct elf_file **result);
