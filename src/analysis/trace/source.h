// Where a trace's events come from. Private to this folder.
#pragma once

#include "analysis/trace/clocks.h"
#include "base/map.h"
#include "base/trace_code.h"
#include "profile/trace.h"

enum step_type {
    STEP_CALL,
    STEP_INSTANT, // it only carries items
    STEP_BEGIN,
    STEP_END,
};

// One record. In its items, groups and names are the trace's indexes, and times are nanoseconds.
struct step {
    uint8_t type;
    bool unfinished;
    uint32_t name;
    uint32_t item_count;
    uint32_t first_item; // of one that is kept
    uint64_t began;
    uint64_t ended;
    struct trace_sizes sizes;
};

typedef ARRAY(struct trace_item) trace_item_list;

struct numbered {
    uint32_t name;
    uint32_t thread;
};

// What one program's numbers stand for.
struct program {
    const struct profile_trace *clock;
    ARRAY(struct numbered) names;
    ARRAY(uint32_t) groups;
};

struct stream {
    const struct program *program;
    const struct profile_trace_chunk *chunks;
    size_t chunk_count;
    uint32_t thread;
};

// A call is written when it ends, so one that holds others comes late, as does one that another
// thread wrote. Those are kept in memory; all other steps are read in order from the streams.
struct thread_source {
    profile_id host;
    ARRAY(struct stream) streams;
    ARRAY(struct step) kept; // by their starts
    trace_item_list kept_items;
};

struct trace_source {
    const char *path;
    struct stored_trace stored;
    struct program *programs;      // by the id of their trace
    struct thread_source *threads; // as the trace's
    struct host_clock *clocks;     // by host id
    uint64_t damaged_streams;      // that end early
    int read_error;                // errno of the first read that the system failed, or 0
};

// A stream whose read fails just ends, so whoever has read streams asks here afterwards.
static inline struct error *trace_source_error(const struct trace_source *source)
{
    return source->read_error
               ? error_from_errno(source->read_error, "cannot read the trace of %s", source->path)
               : NULL;
}

uint64_t program_instant_ns(const struct program *program, uint64_t ticks);
