// Which compilers built a file. The results are one line, the caller's to free, or NULL.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf_file.h"

// Each distinct DW_AT_producer, which for GCC includes the flags.
char *compilers_from_dwarf(Dwarf *dwarf);
// The versions in .comment.
char *compilers_from_comment(const struct elf_file *file);
