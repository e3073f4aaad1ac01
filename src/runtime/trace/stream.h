// A thread's chunks.
#pragma once

#include "base/trace_code.h"
#include "ledger/trace.h"

struct stream {
    bool ready; // false again in the child of a fork
    bool stopped;
    bool has_items; // that await their call
    volatile bool busy;
    uint8_t *at;
    uint8_t *end; // past this, a record may not fit
    struct trace_chunk *chunk;
    struct trace_coder coder;

    struct ledger_trace *record;
    uint64_t reused; // the next chunk to use again; never the first, which is small
    struct trace_chunk *chunks[TRACE_MOST_CHUNKS];
};

// NULL if there is no memory.
struct stream *stream_create(struct trace_setup *setup);
// Leaves the chunk to the collector, and begins another. False if the trace has stopped.
bool stream_next_chunk(struct stream *stream, struct trace_setup *setup);
