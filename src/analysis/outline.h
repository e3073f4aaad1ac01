// A trace in few enough pieces to draw, however long it is.
#pragma once

#include "analysis/trace/replay.h"

enum {
    OUTLINE_MOST_BLOCKS = 200000,
    OUTLINE_MOST_LINKS = 20000, // of messages, and of waits
    OUTLINE_MOST_LANES = 1024,
    OUTLINE_MOST_DEPTH = 32,
};

#define OUTLINE_MIXED UINT32_MAX // the name of a block that sums calls of many names

// A call, or the sum of short calls of one name that lie close together.
struct block {
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t name;
    uint32_t depth;
};

typedef ARRAY(struct block) block_list; // in the order of their starts, callers first

// A message from one lane to another, or a wait in `from`.
struct link {
    uint64_t rank; // the highest are kept
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t bytes; // of a message
    uint32_t name;  // of the call that waited
    uint32_t from;
    uint32_t to;
    enum trace_wait_kind kind;
};

struct links {
    ARRAY(struct link) kept; // in the order of their starts
    uint64_t seen;
};

struct outline {
    block_list *lanes; // those of the trace's first threads
    size_t lane_count;
    size_t block_count;
    uint64_t summed_below_ns; // 0 if every call has its own block
    uint64_t too_deep;        // calls that are left out for that
    struct links messages;
    struct links waits;
};

// After a failure it holds what came before the damage. It always needs outline_deinit.
MUST_USE struct error *outline_init(struct outline *outline, const struct trace *trace);
void outline_deinit(struct outline *outline);
