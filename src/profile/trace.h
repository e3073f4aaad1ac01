// Writes and reads the tables of a trace. See schema.sql for the meanings.
#pragma once

#include "profile/reader.h"
#include "profile/writer.h"

struct profile_trace {
    profile_id process;
    uint64_t origin_ticks;
    uint64_t origin_ns;
    double ns_per_tick;
    uint64_t end_ns;
};

struct profile_trace_name {
    profile_id trace;
    uint32_t number;
    profile_id thread;
    profile_id site;
    profile_id region;
    profile_id communicator;
    uint64_t open_ticks;
};

struct profile_trace_chunk {
    profile_id trace;
    profile_id thread;
    uint32_t stream;
};

profile_id profile_add_trace(struct profile_writer *writer, const struct profile_trace *trace);
void profile_add_trace_name(struct profile_writer *writer, const struct profile_trace_name *name);
void profile_add_trace_group(struct profile_writer *writer, profile_id trace, uint32_t number,
                             profile_id communicator);
void profile_add_trace_chunk(struct profile_writer *writer, const struct profile_trace_chunk *chunk,
                             const void *bytes, size_t size);

struct profile_trace_group {
    profile_id trace;
    uint32_t number;
    profile_id communicator;
};

struct stored_chunk {
    struct profile_trace_chunk of;
    int64_t row;
    uint64_t size;
};

// All of a trace but its chunks' bytes, with every id checked.
struct stored_trace {
    struct arena arena;
    ARRAY(struct profile_trace) traces; // by id; only item 0 if the run was not traced
    ARRAY(const char *) communicators;  // their members, by id
    ARRAY(struct profile_trace_name) names;
    ARRAY(struct profile_trace_group) groups;
    ARRAY(struct stored_chunk) chunks; // by trace and stream, and then in their order
    struct sqlite3 *database;
};

// The caller deinits it, after a failure too.
MUST_USE struct error *stored_trace_init(struct stored_trace *stored, const char *path,
                                         const struct profile *profile);
void stored_trace_deinit(struct stored_trace *stored);
MUST_USE struct error *stored_trace_read(const struct stored_trace *stored,
                                         const struct stored_chunk *chunk, uint64_t offset,
                                         void *bytes, size_t size);
