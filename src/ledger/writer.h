// Writes a ledger from inside the measured process. It needs no libc and keeps no descriptor.
// Callers serialise all calls on one ledger; a thread updates its own records and areas freely.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "ledger/layout.h"

struct mapped_extent {
    char *address;
    uint64_t offset;
    uint64_t size;
    uint64_t used;
    uint64_t committed;
};

struct mapped_shelf {
    enum ledger_shelf_name name;
    uint32_t extent_count;
    uint32_t current; // the extent that is appended to; later ones are empty
    struct mapped_extent extents[LEDGER_MAX_EXTENTS];
};

struct ledger {
    struct ledger_header *header;
    char *cursor; // maps the first page that is not given out, and so stands in for a descriptor
    uint64_t cursor_offset;
    uint64_t file_size; // as far as this writer may use it
    uint64_t page_size;
    long (*reserve)(size_t size); // maps room for an area, as mmap does; NULL: the kernel chooses
    struct rusage earlier_usage;  // what ledger_end leaves out
    uint64_t last_sample_ns;      // of any thread
    struct mapped_shelf own;      // the monitor's or the library's
    struct mapped_shelf code;
    uint64_t
        flush_step; // a copy of the header's, which a forked child can compare with its parent's
    bool lost_code; // see ledger_fork
};

// Creates and maps a ledger in `folder`. Returns 0 or minus an error number.
int ledger_create(struct ledger *ledger, const char *folder, const struct ledger_identity *identity,
                  enum ledger_mode mode, uint64_t page_size);

// Maps the library's part of a ledger that the monitor has created. A forked child gets none of it.
int ledger_join(struct ledger *ledger, const char *folder, const struct ledger_identity *identity,
                uint64_t page_size);

// In the child of a fork: moves to a new file, at the same addresses, keeping the inherited
// records. The caller unmaps or replaces the parent's areas. A failure leaves the ledger unmapped.
// If the parent has flushed its code shelf meanwhile, the child's is empty, and `lost_code` is set.
int ledger_fork(struct ledger *ledger, const char *folder, const struct ledger_identity *identity);

// Ends the ledger's life while its process goes on. The caller unmaps the areas.
void ledger_unmap(struct ledger *ledger);
// Leaves only the header, which keeps the ledger live. Nothing more can be added.
void ledger_unmap_records(struct ledger *ledger);

// Zeroed room for a record, which keeps its address until its shelf is emptied. Readers see it
// after ledger_publish. NULL if there is no room; the header then says that data was lost.
void *ledger_append(struct ledger *ledger, enum ledger_record_type type, size_t size);
void ledger_publish(struct ledger *ledger);
// Where in the file the record lies that was last appended to the writer's own shelf.
uint64_t ledger_offset_of(const struct ledger *ledger, const void *record);
// Forgets all superblocks and counters. Their room is used again.
void ledger_empty_code_shelf(struct ledger *ledger);

// Maps `size` zeroed bytes (whole pages) at `address`, or anywhere if that is NULL; NULL on
// failure. The area is a hole: touching it on a full file system raises SIGBUS unless it was
// committed.
void *ledger_map_area(struct ledger *ledger, void *address, uint64_t size, uint64_t *offset);
bool ledger_commit(struct ledger *ledger, void *address, uint64_t size);

// Appends and publishes. These return false or NULL if there is no room.
bool ledger_add_program(struct ledger *ledger, const char *path);
struct ledger_note *ledger_add_note(struct ledger *ledger, enum ledger_note_kind kind,
                                    uint64_t address, const char *program);

// For a ledger that starts in the midst of a process: leaves out the resources used so far.
void ledger_start_late(struct ledger *ledger);
// Records how the image ends, with the time and the process's resource usage.
void ledger_end(struct ledger *ledger, enum ledger_end end, int code);
