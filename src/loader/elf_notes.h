// What fathom wants from a program's or library's ELF notes.
#pragma once

#include <elf.h>
#include <stdbool.h>

#include "ledger/layout.h"

struct elf_notes {
    uint32_t build_id_size;
    uint8_t build_id[LEDGER_BUILD_ID_CAPACITY];
    bool is_own; // one of fathom's libraries
};

// Adds what the first `size` bytes of a PT_NOTE segment hold. The first build id stands.
void elf_notes_add(struct elf_notes *found, const Elf64_Phdr *segment, const uint8_t *bytes,
                   uint64_t size);
