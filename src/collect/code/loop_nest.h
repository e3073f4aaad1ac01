// The loops of one function as it was compiled. Private to this folder.
#pragma once

#include "collect/code/control_flow.h"
#include "collect/code/loop_statements.h"

typedef ARRAY(uint32_t) block_list;

// Where a loop is in the source. `line` is 0 if that is unknown.
struct loop_source {
    // An instruction's place, whose outermost `depth` frames are those around the loop's function.
    const struct code_place *place;
    uint32_t depth;
    const char *file;
    uint32_t line;
    uint32_t last_line;
    // The lines that say how long it runs. Both are 0 if it has no test before its body.
    uint32_t control_line;
    uint32_t control_last_line;
    uint32_t level;    // how many loops around it have the same lines
    bool is_split_off; // it is a part of the same statement as its parent
};

struct compiled_loop {
    uint32_t parent;      // or NO_INDEX
    uint32_t header;      // the block at which each iteration begins
    uint32_t last_inside; // the loops inside it are those from the next one up to this
    block_list blocks;    // with those of the loops inside it, each after those that lead to it
    struct loop_source source;
    uint64_t entries;
    uint64_t iterations;
    uint64_t source_entries; // its share of the entries of the source's loop
};

struct loop_nest {
    struct control_flow flow;
    ARRAY(struct compiled_loop) loops; // each before those inside it
    uint32_t *loop_of;                 // by block: the innermost, or NO_INDEX
    block_list order;                  // the live blocks, each after those that lead to it
};

// Finds the loops and their nesting. loop_source.h and loop_trips.h fill in the rest.
void loop_nest_init(struct loop_nest *nest, struct function_use *function);
void loop_nest_deinit(struct loop_nest *nest);

// Gives the loop's blocks and inner loops to its parent. The loops after it move up by one.
void loop_nest_dissolve(struct loop_nest *nest, uint32_t loop);

// Every block is in the loop NO_INDEX.
static inline bool loop_nest_holds(const struct loop_nest *nest, uint32_t loop, uint32_t block)
{
    uint32_t innermost = nest->loop_of[block];
    return loop == NO_INDEX ||
           (innermost >= loop && innermost <= nest->loops.items[loop].last_inside);
}

// Whether the edge leads from a block of the loop to code that never comes back to it.
bool loop_nest_is_exit(const struct loop_nest *nest, uint32_t loop, const struct flow_edge *edge);
