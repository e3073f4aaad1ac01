// A provider knows one kind of code: where its bytes, names, lines and unwinding rules are found.
// Each module has one. Private to this folder.
#pragma once

#include "symbols/debug_info.h"
#include "symbols/elf_file.h"
#include "symbols/functions.h"
#include "symbols/module.h"

struct symbol_provider {
    // The path that a ledger gives this kind of code; NULL stands for any other.
    const char *path;
    // An error becomes the module's problem, and all of its code then has one name.
    struct error *(*open)(const char *path, struct elf_file **file);

    // NULL if `offset` is in none of the module's code.
    const struct function *(*function)(struct module *module, uint64_t offset);
    struct source_position (*position)(struct module *module, uint64_t offset);
    Dwarf_Frame *(*unwind_rules)(struct module *module, uint64_t offset); // may be NULL
};

const struct symbol_provider *provider_of(const char *path);
