// Reads the tables of a trace, which only some commands need.
#pragma once

#include "profile/reader.h"

// All of a trace but its chunks' bytes, with every id checked.
struct stored_trace {
    struct arena arena;
    ARRAY(struct profile_trace) traces; // by id; empty if the run was not traced
    ARRAY(struct profile_trace_name) names;
    ARRAY(struct profile_trace_group) groups;
    ARRAY(struct profile_trace_chunk) chunks; // by trace and stream, and then in their order
    struct profile_input *input;              // the profile's
};

// The caller deinits it, after a failure too.
MUST_USE struct error *stored_trace_init(struct stored_trace *stored,
                                         const struct profile *profile);
void stored_trace_deinit(struct stored_trace *stored);
MUST_USE struct error *stored_trace_read(const struct stored_trace *stored,
                                         const struct profile_trace_chunk *chunk, uint64_t offset,
                                         void *bytes, size_t size);
