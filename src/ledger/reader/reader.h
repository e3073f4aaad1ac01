// Reads a ledger, live or ended, and trusts nothing in it. What it gives out has been checked:
// strings are terminated, indexes are in range, and areas lie inside the file.
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/error.h"
#include "ledger/layout.h"

struct reader_module {
    char *path;
    uint32_t build_id_size;
    uint8_t build_id[LEDGER_BUILD_ID_CAPACITY];
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t mapped_ns;
    bool is_generated;
};

struct reader_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t mapped_ns;
    uint64_t unmapped_ns; // UINT64_MAX while it lasts
    uint64_t reach;       // the highest end among this one and those before it
    uint32_t module;
};

struct reader_note {
    enum ledger_note_kind kind;
    int32_t pid;
    uint64_t time_ns;
    uint64_t address;
    char *program;
    uint64_t offset; // of the record, which is made void if its exec fails
};

// What the reader knows of a slot's word of activity (ledger/activity.h).
struct reader_activity {
    uint32_t word;
    uint32_t changed; // the number of the last refresh that found the slot changed, or running
};

struct reader_thread {
    struct ledger_thread record;
    uint64_t offset;   // of the record, which its thread goes on updating
    int32_t inner_tid; // as the process itself knows it
};

// A record that is read only when it is wanted, since its thread goes on updating it.
struct reader_place {
    struct ledger_record head;
    uint64_t offset;
};

struct reader_superblock {
    uint64_t address;
    uint32_t module;
    uint32_t first; // instruction
    uint16_t count;
    bool falls_when_taken;
    uint32_t falls_into; // an instruction of an earlier superblock, or LEDGER_NONE
};

// Of 64 instructions in a row: which begin a stretch, such as a superblock, and how many stretches
// begin before them.
struct reader_beginnings {
    uint64_t bits;
    uint32_t earlier;
};

// A record that its thread goes on updating, and that is therefore read when it is wanted.
struct reader_span {
    uint64_t offset;
    uint64_t key;
    uint32_t size;
    int32_t tid;
    size_t threads_before; // how many records of threads precede it
};

typedef ARRAY(struct reader_span) reader_span_list;
typedef ARRAY(struct ledger_piece *) reader_piece_list;

// What is known from outside of a process in a container. With it, the ids that the reader gives
// out are those that hold for the collector.
struct reader_outside {
    struct container *container; // NULL if it has the host's files
    int32_t pid;                 // 0 if the ledger is taken at its word
    int32_t parent_pid;
    // For a process in a PID namespace of its own; otherwise NULL.
    int32_t (*translate)(void *context, int32_t pid, int32_t inner_id);
    void *context;
};

// Each array is indexed by the number of its records, and, but for `notes` and `mappings`, only
// ever grows. The exceptions are `superblocks`, `instructions`, `counters` and `pieces`, which
// start again at a flush.
struct ledger_reader {
    int fd; // open for reading and writing, since sample rings are drained through it
    uint64_t file_size;
    struct ledger_header header;
    struct reader_outside outside;
    int32_t inner_pid; // as the process itself knows it
    char *program;     // NULL until it is recorded
    ARRAY(struct reader_module) modules;
    ARRAY(struct reader_mapping) mappings; // by their start; see mappings.h
    ARRAY(uint64_t) mapping_records;       // the offsets of the records that hold them
    uint64_t mapping_changes;              // the header's, when they were read
    uint64_t refreshed_ns;                 // all that was recorded before this time has been read
    ARRAY(struct reader_note) notes;
    ARRAY(struct ledger_slot) slots;
    ARRAY(struct reader_activity) activity; // by slot
    ARRAY(uint64_t) activity_records;       // their offsets
    uint32_t refreshes;
    ARRAY(struct reader_thread) threads;
    ARRAY(struct reader_place) site_records; // all those of ledger/sites.h
    ARRAY(struct reader_place) simulated;    // those of ledger/simulation.h
    ARRAY(struct reader_place) data_records; // those of ledger/data_objects.h
    ARRAY(struct instruction_class) classes;
    uint64_t flush_step; // the header's, when the next five were read
    ARRAY(struct reader_superblock) superblocks;
    ARRAY(struct ledger_instruction) instructions;
    ARRAY(struct reader_beginnings) beginnings; // an index of those two
    ARRAY(struct ledger_counter) counters;
    reader_piece_list pieces; // these three: ledger/generated_code.h
    reader_piece_list kept_pieces;
    ARRAY(struct reader_place) jit_objects;
    reader_span_list region_threads, regions, region_calls, misuses; // see regions.h
    ARRAY(uint64_t) traces; // the offsets of the records of ledger/trace.h
    uint64_t clock_offset;  // of the clock's record, or 0; see clock.h
    uint64_t consumed[LEDGER_SHELF_COUNT][LEDGER_MAX_EXTENTS]; // bytes that have been read
};

// Opens the file `name` in the folder and reads its header alone. After a failure there is nothing
// to deinit.
MUST_USE struct error *ledger_reader_init(struct ledger_reader *reader, int folder_fd,
                                          const char *name);
// The same for an open file, which it takes over.
MUST_USE struct error *ledger_reader_adopt(struct ledger_reader *reader, int fd);
void ledger_reader_deinit(struct ledger_reader *reader);

// Call it before the first refresh.
void ledger_reader_set_outside(struct ledger_reader *reader, struct reader_outside outside);
// Of a thread or child whose id the process has written to its ledger.
int32_t ledger_reader_outer_id(const struct ledger_reader *reader, int32_t id);

// Reads the header again, the records added since the last call, and the threads that may have
// changed. After a failure the reader keeps what came before the damage, and stays usable.
MUST_USE struct error *ledger_reader_refresh(struct ledger_reader *reader);

// Whether the slot's ring, counters or thread may have changed since `refreshes` had that value.
static inline bool ledger_reader_slot_changed(const struct ledger_reader *reader, size_t slot,
                                              uint32_t since)
{
    return reader->activity.items[slot].changed > since;
}

// The header's `flush_step` as it is now.
uint64_t ledger_reader_flush_step(const struct ledger_reader *reader);

// Whether the image still runs. Ask first and refresh afterwards, so that nothing is missed.
bool ledger_reader_is_live(const struct ledger_reader *reader);

// Exactly `size` bytes of the file.
MUST_USE struct error *ledger_reader_read(const struct ledger_reader *reader, void *bytes,
                                          size_t size, uint64_t offset);

// The number of the stretch that holds `instruction`, which must be in range.
static inline uint32_t reader_beginnings_find(const struct reader_beginnings *all,
                                              uint32_t instruction)
{
    const struct reader_beginnings *beginnings = &all[instruction / 64];
    uint64_t up_to_it = beginnings->bits << (63 - instruction % 64);
    return beginnings->earlier + (uint32_t)__builtin_popcountll(up_to_it) - 1;
}

static inline uint32_t ledger_reader_superblock_of(const struct ledger_reader *reader,
                                                   uint32_t instruction)
{
    return reader_beginnings_find(reader->beginnings.items, instruction);
}

// Completes "... ran natively because ".
const char *ledger_note_cause(enum ledger_note_kind kind);
