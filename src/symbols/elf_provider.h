// The provider of ELF files: their symbols, their DWARF and their separate debug files. Each part
// is read when it is first needed. Private to this folder.
#pragma once

#include "symbols/provider.h"

const struct function *elf_provider_function(struct module *module, uint64_t offset);
struct source_position elf_provider_position(struct module *module, uint64_t offset);
Dwarf_Frame *elf_provider_unwind_rules(struct module *module, uint64_t offset);

struct functions *elf_provider_functions(struct module *module);
// These give NULL if the module has none. The file is the module's own, or its debug file.
struct elf_file *elf_provider_file_with_dwarf(struct module *module);
struct debug_info *elf_provider_debug_info(struct module *module);
