// The ledger: what one process image has measured, in a file that it maps and others read.
//
// The file is sparse, and is named PID-START-GENERATION.ledger in the job's folder. It starts with
// the header. Records are appended to the extents that the header lists; areas (counters, rings)
// lie between extents, and records give their offsets. Read it with pread: mapping a hole of a
// tmpfs file allocates it.
//
// The writer takes an exclusive flock before the file gets its name and closes its descriptor. The
// mapping keeps the lock, so a ledger is live exactly until that image exits, dies or execs.
#pragma once

#include <stdint.h>
#include <sys/resource.h>

#include "cpython/interpreter.h"
#include "isa/class.h"
#include "simulate/observed.h"

#define LEDGER_MAGIC UINT64_C(0x5244474c4d485446)
#define LEDGER_SUFFIX ".ledger"

enum {
    LEDGER_VERSION = 1,
    LEDGER_MAX_EXTENTS = 32,
    LEDGER_RECORD_ALIGNMENT = 8,
    LEDGER_BUILD_ID_CAPACITY = 32,
    LEDGER_NAME_CAPACITY = 16,
};

enum ledger_mode {
    LEDGER_MODE_NATIVE,     // no exact counts; a note says why, if they were asked for
    LEDGER_MODE_TRANSLATED, // exact counts, up to a note if there is one
};

enum ledger_end {
    LEDGER_END_UNKNOWN,      // still running, killed by a signal, or ended while native
    LEDGER_END_EXIT,         // `end_code` is the exit status
    LEDGER_END_EXEC,         // the next generation has a ledger, unless a note says why not
    LEDGER_END_START_FAILED, // the job's first program could not be started; `end_code` is errno
};

struct ledger_identity {
    int32_t pid;
    int32_t parent_pid;
    uint64_t start_ns;   // when fathom first saw the process; with the pid, it identifies it
    uint32_t generation; // execs since then
    uint32_t forked;     // this image is a copy of its parent's, not the result of an exec
};

struct ledger_extent {
    uint64_t offset;
    uint64_t used; // bytes of whole records; stored after their contents
};

// Two writers share the file, each with its own part of it: the monitor, which is the translator or
// the agent, and libfathom. A shelf is a list of extents that one of them appends to. Records may
// refer to those of a later shelf, so the header is read in this order and the records in reverse.
enum ledger_shelf_name {
    LEDGER_SHELF_LIBRARY,
    LEDGER_SHELF_CODE, // the translator's superblocks, counters and pieces; a flush empties it
    LEDGER_SHELF_MONITOR,
    LEDGER_SHELF_COUNT
};

struct ledger_shelf {
    uint64_t extent_count;
    struct ledger_extent extents[LEDGER_MAX_EXTENTS];
};

struct ledger_io {
    uint64_t is_known;
    uint64_t read_bytes; // by system calls, from files, pipes and sockets
    uint64_t written_bytes;
    uint64_t storage_read_bytes; // from block devices
    uint64_t storage_written_bytes;
};

// The perf map that had the process's id when the image began; see generated_code.h.
struct ledger_stale_map {
    uint64_t size; // 0 if there was none
    uint64_t changed_ns;
    uint64_t hash; // of its end
};

struct ledger_header {
    uint64_t magic;
    uint32_t version;
    uint32_t mode;
    // Processes are counted by their parent, since one may be killed before it has a ledger.
    uint32_t children_started;
    uint32_t lacks_timers; // it has given them up; see sample_timer.h
    struct ledger_identity identity;
    uint64_t image_start_ns; // CLOCK_MONOTONIC, as are all times
    uint64_t end_ns;
    uint32_t end;
    int32_t end_code;
    struct rusage usage;          // of the whole process at `end_ns`, earlier generations included
    struct ledger_io io;          // at its exit
    uint64_t own_written_bytes;   // in making this file; the kernel counts them as the program's
    uint64_t own_read_bytes;      // of symbol tables, which it counts so too
    uint32_t lost_data;           // errno of the first failure to store something, or 0
    uint32_t lacked_model_memory; // a thread had to leave out a burst of simulation
    uint64_t mapping_changes;     // goes up after each change to a ledger_mapping
    uint64_t forgotten_ns;        // when the latest mapping that has been written over had ended
    uint64_t flush_step;          // these three: flushed_totals.h
    uint64_t latest_slot_total;
    uint64_t latest_instruction_totals;
    struct ledger_stale_map stale_map;
    struct python_interpreter python; // as the monitor has found it; a forked child inherits it
    struct ledger_shelf shelves[LEDGER_SHELF_COUNT];
};

// Records of one type are numbered from 0 in the order of the file.
enum ledger_record_type {
    LEDGER_RECORD_VOID, // skip it
    LEDGER_RECORD_PROGRAM,
    LEDGER_RECORD_MODULE,
    LEDGER_RECORD_CLASS,
    LEDGER_RECORD_SUPERBLOCK,
    LEDGER_RECORD_COUNTER,
    LEDGER_RECORD_PIECE, // these two: generated_code.h
    LEDGER_RECORD_JIT_OBJECT,
    // A forked child inherits the types above, which describe code, and none of those below.
    LEDGER_RECORD_FIRST_UNINHERITED,
    LEDGER_RECORD_NOTE = LEDGER_RECORD_FIRST_UNINHERITED,
    LEDGER_RECORD_MAPPINGS, // mappings.h
    LEDGER_RECORD_SLOT,
    LEDGER_RECORD_THREAD,
    LEDGER_RECORD_TOTALS,        // flushed_totals.h; found from the header
    LEDGER_RECORD_KEPT_PIECE,    // generated_code.h
    LEDGER_RECORD_CLOCK,         // ticks.h
    LEDGER_RECORD_REGION_THREAD, // these four: regions.h
    LEDGER_RECORD_REGION,
    LEDGER_RECORD_REGION_CALL,
    LEDGER_RECORD_MISUSE,
    LEDGER_RECORD_SITE, // these five: sites.h
    LEDGER_RECORD_TRANSFER,
    LEDGER_RECORD_GROUP,
    LEDGER_RECORD_RANK,
    LEDGER_RECORD_WARNING,
    LEDGER_RECORD_SIMULATED_ACCESS, // these two: simulation.h
    LEDGER_RECORD_SIMULATED_BRANCH,
    LEDGER_RECORD_ALLOCATION_SITE, // these two: data_objects.h
    LEDGER_RECORD_SIGHTINGS,
    LEDGER_RECORD_TRACE,    // trace.h
    LEDGER_RECORD_ACTIVITY, // activity.h
};

struct ledger_record {
    uint32_t type : 8;
    uint32_t size : 24; // with this head; a multiple of LEDGER_RECORD_ALIGNMENT
};

struct ledger_program {
    struct ledger_record record;
    char path[];
};

// The code of one file, recorded once however often it is mapped. Its addresses, and those of its
// superblocks, are of the first time. Where it lay when is in mappings.h.
struct ledger_module {
    struct ledger_record record;
    uint32_t build_id_size;
    uint8_t build_id[LEDGER_BUILD_ID_CAPACITY];
    uint64_t start;
    uint64_t end;
    uint64_t file_offset; // of `start`
    uint64_t mapped_ns;
    // These three are the writer's, for finding it again.
    const struct ledger_module *earlier;
    uint64_t key;
    uint32_t number;
    uint32_t is_generated; // no ELF file holds it; see generated_code.h
    char path[];           // or "[vdso]", or "[generated]" for code that no file holds
};

// Why some of this process, or a program that it started, has no exact counts.
// X(constant, cause as shown to the user)
#define LEDGER_NOTES(X)                                                                      \
    X(NOT_X86_64, "it is not a 64-bit x86 program")                                          \
    X(PRIVILEGED, "it is set-uid, set-gid or has file capabilities")                         \
    X(UNREADABLE, "its file cannot be read")                                                 \
    X(SANITIZER, "it uses a sanitizer, which claims the address space")                      \
    X(DEBUGGER, "it runs under a debugger or tracer")                                        \
    X(UNKNOWN_INSTRUCTION, "it reached an instruction that the translator does not know")    \
    X(USES_GS, "it uses the GS segment, which the translator needs")                         \
    X(SHADOW_STACK, "it uses a shadow stack")                                                \
    X(SECCOMP, "it restricts its own system calls")                                          \
    X(SINGLE_STEP, "it single-steps itself")                                                 \
    X(HIDDEN_CODE, "its code cannot be read, or can change unseen")                          \
    X(ADDRESS_CONFLICT, "it needs addresses that the translator uses")                       \
    X(NO_MEMORY, "the translator ran out of memory or address space")                        \
    X(MEMORY_NEEDED, "its limits left no room for fathom's memory beside its own")           \
    X(TOO_MUCH_CODE, "it has run more distinct code than the translator has counters for")   \
    X(SHARER_KILLED, "a process that shared its memory died inside the translator")          \
    X(RESTARTABLE_SEQUENCES, "it uses restartable sequences, and has no launcher")           \
    X(THREAD_BUSY, "one of its threads did not stop for the translator to take over")        \
    X(STATIC, "it is statically linked")                                                     \
    X(OTHER_SYSTEM, "it is built for another architecture or C library")                     \
    X(LEDGER_FULL, "there was no room left for its ledger")                                  \
    X(LAUNCHER, "it is a launcher, whose ranks are measured in its place")                   \
    X(CLOSED_LAUNCHER, "it is a launcher whose ranks fathom could not reach")                \
    X(OUT_OF_REACH, "fathom's files are out of its reach (another user, root or container)") \
    X(ENGINE, "it is the client of a container engine")                                      \
    X(NO_PROC, "its container has no /proc")                                                 \
    X(OLD_LIBC, "its container's C library is older than fathom's, or incomplete")

enum ledger_note_kind {
#define X(constant, cause) LEDGER_NOTE_##constant,
    LEDGER_NOTES(X)
#undef X
    LEDGER_NOTE_KIND_COUNT
};

struct ledger_note {
    struct ledger_record record;
    uint32_t kind;
    int32_t pid; // the header's, or that of a child that has no ledger
    uint32_t reserved;
    uint64_t time_ns;
    uint64_t address; // of the instruction, or 0
    char program[];   // the program that was exec'd natively; empty if this image went native
};

// Exact counts.
//
// Only taken branches, the edges, have counters. A superblock is a sequence of instructions that
// fall one into the next, and all instructions are numbered from 0 in the order of the file. Each
// has run as often as the one before it, less the edges that leave there, plus those that arrive.
// A superblock's last instruction may go on into an earlier superblock, at `falls_into`, so one
// pass from the last superblock to the first gives every count. An address can occur in several.
//
// These records cover the time since the code cache's last flush; flushed_totals.h has the rest.
// A thread that is killed, or read while it runs, may be charged once for the rest of its current
// superblock and those that it falls into, or lack a few iterations of its current loop.

#define LEDGER_NONE UINT32_MAX

struct ledger_class {
    struct ledger_record record;
    struct instruction_class class;
};

struct ledger_instruction {
    uint16_t class;
    uint8_t length;
};

struct ledger_superblock {
    struct ledger_record record;
    uint32_t module;
    uint64_t address;
    uint32_t falls_into; // or LEDGER_NONE
    uint16_t instruction_count;
    // It ends in a conditional branch that goes to `falls_into` when taken, and has an edge for
    // when it is not.
    uint16_t falls_when_taken;
    struct ledger_instruction instructions[];
};

enum ledger_counter_kind {
    LEDGER_COUNTER_EDGE,  // control went from `from` (LEDGER_NONE: the end of any superblock) to
                          // `to`
    LEDGER_COUNTER_UNITS, // run-time units of each of `sharers`; see instruction_class_add
    LEDGER_COUNTER_SPARE, // no count: room that goes with the counter before
                          // (ledger/tracked_counters.h)
};

struct ledger_counter {
    struct ledger_record record;
    uint16_t kind;
    uint16_t weight; // events for each step of the counter
    union {
        uint32_t from;
        uint32_t sharers; // bit N stands for instruction `to` + N
    };
    uint32_t to;
};

// Room for one thread at a time. Counter N is the signed 64-bit word N of the counter area.
struct ledger_slot {
    struct ledger_record record;
    uint32_t reserved;
    uint64_t counters_offset;
    uint64_t counters_size; // 0 in a native process
    uint64_t packed_offset; // of more counters (packed_counters.h), or 0
    uint64_t samples_offset;
    uint64_t samples_size; // 0 if the process is not sampled
};

// A slot's counters are never reset. A thread's counts are its slot's totals when it ended (or now,
// if it has not), minus those at the end of the thread that had the slot before.
struct ledger_thread {
    struct ledger_record record;
    uint32_t slot;
    int32_t pid; // differs from the header's for the child of a vfork, until it execs
    int32_t tid;
    char name[LEDGER_NAME_CAPACITY];
    uint64_t start_ns;
    uint64_t cpu_ns; // since `start_ns`; brought up to date at samples and at the end; 0: unknown
    uint64_t end_ns; // stored last; 0 for a thread that lasts as long as the image
    struct exact_counts slot_totals;
    struct observed_thread simulated;
    // These three: short_threads.h
    uint32_t sharers;    // how many threads it stands for, if more may yet be added; else 0
    uint32_t shared_one; // 1 plus the number of the record that its earlier threads went to; or 0
    uint32_t is_vacant;  // it stands for no thread at present
};
