// A program or library as the dynamic loader has left it in this process: its symbols, and the
// slots that hold the addresses of what it imports. None of this calls the loader.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/address_range.h"

struct loaded_elf {
    uint64_t bias;
    const Elf64_Phdr *segments;
    size_t segment_count;
};

struct loaded_elf_span {
    uint64_t first;
    uint64_t last;
};

typedef void loaded_elf_visitor(const char *name, uint64_t *slot, void *state);

// Keeps one read-only part of an object writable, so that many stores cost two system calls.
struct loaded_elf_editor {
    const struct loaded_elf *object;
    uint64_t page_size;
    uint64_t start;
    uint64_t size;
    int protection;
};

// The program or library that this code is linked into.
struct loaded_elf loaded_elf_self(void);

bool loaded_elf_holds(const struct loaded_elf *object, uint64_t address);
// From the start of its first segment to the end of its last.
struct range loaded_elf_range(const struct loaded_elf *object);
struct loaded_elf_span loaded_elf_code(const struct loaded_elf *object);
// The strings of its dynamic section: the names of its symbols, and of the libraries that it needs.
const char *loaded_elf_names(const struct loaded_elf *object, size_t *size);
// The default version of a symbol that the object defines, or NULL.
Elf64_Sym *loaded_elf_symbol(const struct loaded_elf *object, const char *name);
// Visits each word that the loader has filled, or will fill, with a symbol's address, and that now
// points among the `targets`. The others' symbols are not read, which saves time.
void loaded_elf_each_import(const struct loaded_elf *object, struct loaded_elf_span targets,
                            loaded_elf_visitor *visit, void *state);

// A store that the kernel forbids is left out.
void loaded_elf_store(struct loaded_elf_editor *editor, uint64_t *word, uint64_t value);
void loaded_elf_finish(struct loaded_elf_editor *editor);
// Makes the object, and no other, use `replacement` for a function that it imports. False if it
// does not.
bool loaded_elf_redirect(const struct loaded_elf *object, uint64_t page_size, const char *name,
                         void *replacement);
