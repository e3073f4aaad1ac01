// The instructions of one function, and the ways from each to the next. Calls are taken to return,
// and jumps through a table lead nowhere.
#pragma once

#include "isa/machine_code.h"
#include "symbols/functions.h"

#define FLOW_NONE UINT32_MAX

struct flow_node {
    struct step step;
    uint32_t next[2]; // by falling through and by branching; or FLOW_NONE
    // The nodes that lead here, apart from the one before: a list through `next_source`.
    uint32_t first_source;
    uint32_t next_source;
};

struct flow_graph {
    ARRAY(struct flow_node) nodes; // in address order
};

void flow_graph_init(struct flow_graph *graph, const struct elf_file *file,
                     const struct function *function);
void flow_graph_deinit(struct flow_graph *graph);

// The node that starts at `address`, or FLOW_NONE.
uint32_t flow_graph_find(const struct flow_graph *graph, uint64_t address);

// For each node, the fewest steps from `origin` to it, or from it to `origin`; or FLOW_NONE. The
// caller frees the result.
uint32_t *flow_graph_distances_from(const struct flow_graph *graph, uint32_t origin);
uint32_t *flow_graph_distances_to(const struct flow_graph *graph, uint32_t origin);
