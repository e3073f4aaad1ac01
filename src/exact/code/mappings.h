// The executable parts of the address space. The caller holds the process lock.
#pragma once

#include "exact/process.h"
#include "ledger/mappings.h"

struct mapping {
    struct range range;
    const struct ledger_module *module;
    struct ledger_mapping *entry; // shared by the pieces that a mapping has been split into
    uint64_t shift;               // from its addresses to those of its module's first mapping
    uint8_t protection;
    bool shared;       // its bytes can change through another mapping or a file
    bool is_generated; // no ELF file holds it
    bool is_visited;   // by mappings_visit_new_files
    bool may_be_copy;  // of a module's code that lay there before
    bool is_own;       // of fathom's libraries, whose instructions are not counted
    uint8_t rewrites;  // times that it was made writable after code in it had run
    uint64_t rewritten_ns;
};

// Whether code here must be compared with memory each time that it runs, unless its page is
// watched.
bool mapping_is_volatile(const struct mapping *mapping);
// Whether it is writable, but only through its own addresses; see write_watch.h.
bool mapping_can_be_watched(const struct mapping *mapping);

// The executable mapping at `address`, or NULL. The pointer holds until the next call here.
const struct mapping *mappings_find(uint64_t address);
// The same without asking the kernel, and for one that is no longer executable too.
const struct mapping *mappings_known_at(uint64_t address);
// A mapping that was protected anew too often stops being volatile after a quiet time. True if the
// one at `address` is not volatile now.
bool mappings_forgive_rewrites(uint64_t address);

bool mappings_overlap(struct range range);
// Visits the mappings of files that no earlier call has.
void mappings_visit_new_files(void (*visit)(const struct mapping *mapping));

// `fd` is the file that is mapped, or -1.
void mappings_add(struct range range, int protection, bool shared, int fd, uint64_t file_offset,
                  const char *path);
void mappings_remove(struct range range);
void mappings_protect(struct range range, int protection);
// The bytes have changed, though the mapping has not.
void mappings_overwrite(struct range range);
// In the child of a fork, once it has its ledger. False if there is no room.
bool mappings_record_inherited(void);
