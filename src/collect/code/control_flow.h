// The control-flow graph of one function: its basic blocks, the edges between them, and how often
// each was taken. Private to this folder.
//
// The code is decoded from its file. If it ran translated, the graph has counts, and what never ran
// is not live; otherwise all that can be reached is. A call ends a block, since it may not return.
#pragma once

#include "collect/code/function_use.h"
#include "isa/machine_code.h"

#define NO_INDEX UINT32_MAX

struct flow_instruction {
    struct step step;
    const uint8_t *code;
    uint64_t offset; // in the file
    uint64_t executions;
    uint64_t taken;                        // of a conditional branch
    const struct instruction_class *class; // NULL if it was not counted
    uint32_t block;
    bool starts_block;
};

// One with no instructions stands for a jump table: the jumps through it lead there, and it leads
// to their targets. That way no count has to be shared out among pairs of a jump and a target.
struct basic_block {
    uint32_t first; // instruction
    uint32_t count;
    uint64_t executions;
    uint64_t arrivals; // by the edges that are known so far
    uint64_t departures;
    uint32_t first_in; // lists of edges
    uint32_t first_out;
    bool is_live;
};

struct flow_edge {
    uint32_t from;
    uint32_t to;
    uint32_t next_in;
    uint32_t next_out;
    uint64_t count;
};

struct control_flow {
    struct module *module;
    bool is_counted;
    // Of the system's libraries and of long functions, code that never ran is left out to save
    // time.
    bool has_all_code;
    // The function, and then the piece of rare code that gcc has split from it, if there is one.
    ARRAY(struct function_use *) pieces;
    ARRAY(struct flow_instruction) instructions; // in address order
    ARRAY(struct basic_block) blocks;
    ARRAY(struct flow_edge) edges;
    uint32_t elsewhere; // an empty block that stands for code which the graph lacks
    uint32_t entry;     // block, or NO_INDEX if the code cannot be read
    struct arena arena;
};

void control_flow_init(struct control_flow *flow, struct function_use *function);
void control_flow_deinit(struct control_flow *flow);

// The instruction that holds the address, or NO_INDEX.
uint32_t control_flow_find(const struct control_flow *flow, uint64_t address);
// The same, for one that starts there.
uint32_t control_flow_find_start(const struct control_flow *flow, uint64_t address);

// Whether the address is in the function, in code that was left out.
bool control_flow_is_left_out(const struct control_flow *flow, uint64_t address);

enum instruction_effect control_flow_effect(const struct flow_instruction *instruction);

// NULL for a block that has no instructions.
static inline const struct flow_instruction *control_flow_last(const struct control_flow *flow,
                                                               uint32_t block)
{
    const struct basic_block *of = &flow->blocks.items[block];
    return of->count ? &flow->instructions.items[of->first + of->count - 1] : NULL;
}

#define FOR_EACH_EDGE(edge, flow, block, first, next)                    \
    for (const struct flow_edge *edge =                                  \
             control_flow_edge(flow, (flow)->blocks.items[block].first); \
         edge; edge = control_flow_edge(flow, edge->next))
#define for_each_edge_into(edge, flow, block) FOR_EACH_EDGE(edge, flow, block, first_in, next_in)
#define for_each_edge_out_of(edge, flow, block) \
    FOR_EACH_EDGE(edge, flow, block, first_out, next_out)

#define for_each_instruction_of(instruction, flow, block)                                  \
    for (const struct flow_instruction *                                                   \
             instruction = (flow)->instructions.items + (flow)->blocks.items[block].first, \
            *end_ = instruction + (flow)->blocks.items[block].count;                       \
         instruction < end_; instruction++)

static inline const struct flow_edge *control_flow_edge(const struct control_flow *flow,
                                                        uint32_t index)
{
    return index == NO_INDEX ? NULL : &flow->edges.items[index];
}
