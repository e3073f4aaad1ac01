// Makes a trace's names and groups from the rows of its programs. Private to this folder.
#pragma once

#include "analysis/trace/source.h"

struct naming {
    struct trace *trace;
    uint32_t *groups; // indexes, by the id of their communicator; 0 until one is needed
    struct map names; // indexes, by what they stand for
    struct map members;
};

// Also fills in what the programs' numbers stand for. `threads` has indexes, by id.
void naming_init(struct naming *naming, struct trace *trace, const uint32_t *threads);
void naming_deinit(struct naming *naming);

// An index of the trace's names.
uint32_t naming_name_of(struct naming *naming, const struct profile_trace_name *row);
