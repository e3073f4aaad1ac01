// Reads the sections and symbols of an ELF file through a descriptor, and trusts nothing in it.
#pragma once

#include "loader/elf_file.h"

// The first section of that type, and with that name unless it is NULL.
bool elf_find_section(const struct elf_file *file, uint32_t type, const char *name,
                      Elf64_Shdr *section);
// False only if the file's hash table shows that it exports no such symbol.
bool elf_may_export(const struct elf_file *file, const char *name);

// `name` is NULL unless names were asked for.
typedef void elf_symbol_visitor(const Elf64_Sym *symbol, const char *name, void *state);

// Visits the symbols of that type which the table defines.
void elf_each_symbol(const struct elf_file *file, const Elf64_Shdr *table, unsigned type,
                     bool with_names, elf_symbol_visitor *visit, void *state);
