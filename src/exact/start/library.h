// Loads Zydis, which distributions ship only as a shared library. A dynamic linker of our own
// would obey the program's LD_* variables, and bring a second libc into every process.
#pragma once

#include "exact/process.h"
#include "loader/elf_file.h"

struct library {
    struct elf_file file;
    const Elf64_Sym *symbols;
    const char *names;
};

bool library_load(struct library *library, const char *path);
// NULL if it has none of that name.
void *library_symbol(const struct library *library, const char *name);
