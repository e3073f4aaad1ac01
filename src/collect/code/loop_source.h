// Finds the function and the lines of the source that each compiled loop came from.
#pragma once

#include "base/source_files.h"
#include "collect/code/loop_nest.h"

struct parsed_source;

// The files that have been read so far. Start with `{.choice = choice}`.
struct loop_sources {
    const struct source_choice *choice;
    ARRAY(struct parsed_source *) files;
};

void loop_sources_deinit(struct loop_sources *sources);

// Fills in the `source` of each loop.
void loop_sources_locate(struct loop_sources *sources, struct loop_nest *nest);

// The frame of the function whose source holds the loop.
static inline const struct code_frame *loop_source_frame(const struct loop_source *source)
{
    return &source->place->frames[source->place->count - 1 - source->depth];
}

// The line of the loop's file that the instruction belongs to or was inlined at, or 0.
uint32_t loop_source_line_of(const struct loop_source *source, struct module *module,
                             const struct flow_instruction *instruction);
// Whether both came from the same lines of one inlined copy of a function.
bool loop_source_is_same(const struct loop_source *a, const struct loop_source *b);
