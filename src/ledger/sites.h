// The ledger's records of parallel operations. Each belongs to one thread, which updates it in
// place. Times are ticks (ticks.h). Records name each other by `key`, their address in the process.
#pragma once

#include "ledger/layout.h"

// The last three are spans: the program's own work, which may contain other operations.
// X(constant, name in the profile)
#define SITE_CLASSES(X)             \
    X(STARTUP, "startup")           \
    X(SEND, "send")                 \
    X(RECEIVE, "receive")           \
    X(WAIT, "wait")                 \
    X(BARRIER, "barrier")           \
    X(COLLECTIVE, "collective")     \
    X(COMMUNICATOR, "communicator") \
    X(PUT, "put")                   \
    X(GET, "get")                   \
    X(ATOMIC, "atomic")             \
    X(SYNC, "sync")                 \
    X(LOCK, "lock")                 \
    X(HEAP, "heap")                 \
    X(IO, "io")                     \
    X(PARALLEL, "parallel")         \
    X(LOOP, "loop")                 \
    X(TASK, "task")

enum site_class {
#define X(constant, name) SITE_CLASS_##constant,
    SITE_CLASSES(X)
#undef X
    SITE_CLASS_COUNT
};

enum {
    SITE_MOST_FRAMES = 64
};

struct site_totals {
    uint64_t calls; // that have ended
    uint64_t ticks;
    uint64_t shortest;
    uint64_t longest;
    uint64_t sent;
    uint64_t received;
    // Of the calls that fell mostly into bursts of simulation. Only the rest of each is `longest`.
    uint64_t slowed_calls;
    uint64_t slowed_ticks;
    uint64_t untimed_calls; // polls whose part of `ticks` is an estimate
};

// The writer's own; runtime/sites/polls.h explains it.
struct site_polls {
    uint32_t quick;   // timed calls in a row
    uint16_t to_skip; // calls before the next that is timed
    uint16_t skipped; // since the last that was
    uint64_t last_ended;
    int64_t room; // ticks in which untimed calls lay, less their estimates
};

// One thread's calls of one operation, by one path of callers, on one group of ranks.
struct ledger_site {
    struct ledger_record record;
    uint32_t thread; // the number of its record
    uint64_t key;
    uint64_t group; // or 0
    uint64_t created;
    uint32_t line; // if the program gave one, with a file
    uint16_t class;
    uint8_t frame_count;
    uint8_t whole_stack; // the last frame is the thread's first
    uint32_t trace_name; // its number in the trace, or 0
    // Of a struct python_stack that ends the record, or 0. Its frames have called those below.
    uint32_t python_size;
    struct site_totals totals;
    struct site_polls polls;
    uint64_t open_since;     // of a call that has not returned, or 0
    uint64_t received_later; // by requests that it made; any thread adds to this
    // Return addresses, innermost first. The operation's name and the file follow, each terminated.
    uint64_t frames[];
};

// What one site has started with one other rank.
struct ledger_transfer {
    struct ledger_record record;
    int32_t peer;
    uint64_t site;
    uint64_t operations;
    uint64_t bytes;
};

struct rank_range {
    int32_t first; // negative for processes that are no ranks of this job
    int32_t stride;
    int32_t count;
    int32_t position; // of `first` in the group
};

// The members of a communicator or team, in its order. No two records have the same.
struct ledger_group {
    struct ledger_record record;
    uint32_t range_count;
    uint64_t key;
    uint32_t number; // from 1, in the order of the records
    uint32_t reserved;
    struct rank_range ranges[];
};

// At most one in a ledger. Times that have not come are 0.
struct ledger_rank {
    struct ledger_record record;
    int32_t rank; // negative until it is known
    int32_t size;
    int32_t abort_code;
    uint64_t started;
    uint64_t stopping;
    uint64_t stopped;
    uint64_t aborted;
};

// A runtime that could not be measured: the message and its remedy, each terminated.
struct ledger_warning {
    struct ledger_record record;
    char texts[];
};
