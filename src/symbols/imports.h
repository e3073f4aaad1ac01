// What a module's calls into other modules lead to: its PLT stubs and the GOT slots behind them.
#pragma once

#include "base/map.h"
#include "symbols/elf_file.h"

struct import {
    const char *symbol; // or NULL
    uint64_t resolver;  // without a symbol: the module's own ifunc that picks the target, or 0
};

struct stub_section {
    uint64_t start;
    uint64_t size;
    uint64_t stub_size;
};

// Set `file`, and leave the rest zero.
struct imports {
    const struct elf_file *file;
    bool has_sections;
    ARRAY(struct stub_section) sections;
    bool has_relocations;
    ARRAY(struct import_relocation) relocations;
    struct map relocation_by_slot;
};

struct import_stub {
    uint64_t start;
    uint64_t end;
    uint64_t slot; // 0 for the code that calls the dynamic linker
};

void imports_deinit(struct imports *imports);

// False if `address` is not in a PLT.
bool imports_find_stub(struct imports *imports, uint64_t address, struct import_stub *stub);
struct import imports_find_slot(struct imports *imports, uint64_t slot);
