// How a trace (base/trace_code.h) gets from threads to the collector.
#pragma once

#include "ledger/ticks.h"

// A file in the job's folder, absent unless the run is traced. All its processes map it shared.
#define TRACE_SETUP_NAME "trace-setup"

enum trace_stop {
    TRACE_GOES_ON,
    TRACE_AT_LIMIT,
    TRACE_DISK_FULL,
    TRACE_NO_MEMORY,
    TRACE_NOT_DRAINED,
    TRACE_STOP_COUNT
};

struct trace_setup {
    uint64_t limit; // of bytes, for this node
    uint64_t taken;
    uint32_t stop; // enum trace_stop; once it is set, no thread gets another chunk
    uint32_t starts_paused;
    struct tick_anchor first, later; // the collector's: one scale for all processes
    uint64_t lost_records;           // of signal handlers that interrupted the writing of another
    char patterns[]; // each is '+' (only) or '-' (skip) and a terminated text; then a zero
};

enum {
    TRACE_FIRST_CHUNK_SIZE = 4 << 10, // most threads of most programs need no more
    TRACE_CHUNK_SIZE = 64 << 10,
    TRACE_MOST_CHUNKS = 256, // of a thread
};

struct trace_chunk {
    uint64_t used; // bytes of whole records; stored after them
    uint8_t bytes[];
};

// One thread's queue of chunks. It writes the last, and uses a chunk again once that is drained.
struct ledger_trace {
    struct ledger_record record;
    int32_t tid;
    uint32_t in_nanoseconds;
    uint32_t reserved;
    uint64_t begun;                      // chunks
    uint64_t drained;                    // the collector writes this
    uint64_t offsets[TRACE_MOST_CHUNKS]; // of chunk N, at N modulo their number
};
