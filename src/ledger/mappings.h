// Which module lay at which addresses, and when: the layout of that history, and its writer.
//
// A program may map and unmap code without end, so the history is a table of bounded size. A
// mapping keeps its entry while it lasts, and a module's first mapping keeps it for good. Any other
// entry is written over once enough later ones have ended, by when the collector has long looked
// up the samples that fell into it. Mappings that lived through a sample wait in a queue of their
// own, so that a flood of short ones does not push them out.
#pragma once

#include "base/address_range.h"
#include "ledger/writer.h"

enum {
    LEDGER_MAPPINGS_PER_RECORD = 64
};

// Where mappings of one time overlap, the later one holds.
struct ledger_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset; // of `start`
    uint64_t mapped_ns;
    uint64_t unmapped_ns;        // 0 while it lasts
    struct ledger_mapping *next; // the writer's
    uint32_t module;
    uint32_t is_kept; // for good
    uint64_t seal;    // ledger_mapping_seal, unless the entry is unused or is being written
};

struct ledger_mappings {
    struct ledger_record record;
    struct ledger_mapping entries[LEDGER_MAPPINGS_PER_RECORD];
};

static inline uint64_t ledger_mapping_seal(const struct ledger_mapping *mapping)
{
    return (mapping->start + 3 * mapping->end + 5 * mapping->file_offset + 7 * mapping->mapped_ns +
            mapping->module)
               << 1 |
           1;
}

// What the writer remembers. It starts zeroed.
struct mapping_history {
    const struct ledger_module *latest_module;
    struct ledger_mappings *latest_record;
    unsigned entries_used; // of that record
    struct mapping_queue {
        struct ledger_mapping *oldest;
        struct ledger_mapping *newest;
        unsigned length;
    } ended[2]; // by whether a sample was taken while they lasted
};

struct mapped_code {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t since_ns; // the earliest that it can have been mapped
    const char *path;
    const uint8_t *build_id;
    uint32_t build_id_size;
    uint64_t file_stamp; // ledger_file_stamp, where there is no build id
    bool is_generated;   // no ELF file holds it, so its path alone says which module it is
};

// Tells a file from another that has had its path. `fd` and `path` are as for fstatat.
uint64_t ledger_file_stamp(int fd, const char *path);

// Records a mapping, and its module unless that is known. Returns NULL if there is no room.
struct ledger_mapping *ledger_add_mapping(struct ledger *ledger, struct mapping_history *history,
                                          const struct mapped_code *code,
                                          const struct ledger_module **module);
// The entry is no longer the caller's after this.
void ledger_end_mapping(struct ledger *ledger, struct mapping_history *history,
                        struct ledger_mapping *mapping);

// The child of a fork inherits modules, but no mappings, since its parent may be changing them
// while it copies the ledger. It calls the first of these once, and the second for each mapping
// that it has.
void ledger_forget_mappings(struct mapping_history *history);
struct ledger_mapping *ledger_add_inherited_mapping(struct ledger *ledger,
                                                    struct mapping_history *history,
                                                    const struct ledger_module *module,
                                                    struct range range, uint64_t file_offset);
