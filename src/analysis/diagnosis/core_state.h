// How the model of the core works, and what its parts share. Private to the core_*.c files.
//
// core_walk.c follows the code for a few thousand instructions, taking each branch as often as the
// run did. It gives the registers invented values and does the integer arithmetic, so it sees which
// addresses coincide, step evenly or stay as they are. The result is a trace in which each step
// knows the steps that it waits for. core_chains.c finds the cycles among those dependencies.
// core_timing.c runs the trace through an out-of-order core with the calibration's width, window,
// queues and units. A what-if question changes the instructions' costs (core_changes.c), and times
// the same trace again.
#pragma once

#include "analysis/cache_line.h"
#include "analysis/diagnosis/core.h"
#include "isa/data_flow.h"

enum {
    NO_INDEX = -1,
    MOST_INPUTS = 6,
};

// How a value or an address changes from one iteration to the next.
enum core_trend {
    TREND_CONSTANT,
    TREND_STEPPING,
    TREND_VARYING,
};

// An instruction that the walk has met.
struct core_node {
    const struct core_instruction *instruction;
    struct data_flow flow;
    double weight; // its executions in an iteration
    enum core_trend value;
    enum core_trend address;
    enum core_trend divisor;
    int64_t stride;
    bool is_contiguous; // with its neighbours, it uses all the bytes that it strides over
    bool is_seldom;     // the trace has too few of its steps to show its trends
    bool is_on_stack;
    bool divides_by_own_cycle;
    bool is_fused; // a branch that shares the slot of the instruction before it
    int32_t cycle; // the index of the one that it is part of, or NO_INDEX
};

struct core_input {
    int32_t step;
    uint8_t operand; // a register, or FLOW_MEMORY for the store that a load reads
    bool is_address;
};

struct core_step {
    int32_t node;
    int32_t iteration;
    uint64_t value;
    uint64_t address;
    uint64_t divisor;
    uint64_t operands[2]; // of its formula
    bool is_taken;
    bool is_opaque_call; // into code that the walk does not follow
    bool crosses_line;
    uint8_t input_count;
    struct core_input inputs[MOST_INPUTS];
    enum timed_operation forwarding; // the store whose latency applies, if it has such an input
};

struct core_trace {
    ARRAY(struct core_step) steps;
    // The steps that count, after the core has settled, and the iterations that they make up.
    size_t from;
    size_t to;
    int32_t iterations;
};

// Instructions that feed each other from one iteration to the next.
struct core_cycle {
    enum chain_nature nature;
    double cycles;
    bool is_floating_point;
    bool passes_memory;
    bool passes_stack;
    bool is_fractional;
    int32_t last_step; // of its longest path
};

struct core_state {
    const struct core_code *code;
    const struct calibration *calibration;
    ARRAY(struct core_node) nodes;
    struct core_trace steady; // the loop never ends
    struct core_trace actual; // it ends when the run's did; empty if its trips are many
    ARRAY(struct core_cycle) cycles;
};

// What one instruction costs, after any changes.
struct core_cost {
    enum timed_operation operations[2];
    enum timed_width width;
    enum timed_width access_width;
    bool is_vector_access;
    double slots;  // that it takes to issue
    double copies; // of its operations
    double loads;
    double stores;
    double splits;    // the share of those that cross a line, or NAN to go by the trace
    bool is_chained;  // its copies wait for each other
    bool is_cut;      // it does not wait for earlier iterations of its cycle
    bool in_register; // what it loads and stores is not in memory at all
};

static inline bool core_node_is_own(const struct core_node *node)
{
    return node->instruction->place == CORE_OWN;
}

static inline bool core_node_accesses(const struct core_node *node)
{
    return node->flow.memory.loads || node->flow.memory.stores;
}

static inline bool is_integer_division(enum timed_operation operation)
{
    return operation == TIMED_DIVIDE_32 || operation == TIMED_DIVIDE_64;
}

static inline bool is_division(enum timed_operation operation)
{
    return is_integer_division(operation) || operation == TIMED_DIVIDE_SINGLE ||
           operation == TIMED_DIVIDE_DOUBLE;
}

static inline bool is_sqrt(enum timed_operation operation)
{
    return operation == TIMED_SQRT_SINGLE || operation == TIMED_SQRT_DOUBLE;
}

static inline bool is_gather_or_scatter(enum timed_operation operation)
{
    return operation >= TIMED_GATHER_SINGLE && operation <= TIMED_SCATTER_DOUBLE;
}

// core_walk.c. Fills in the nodes and the traces. False if the code cannot be followed.
bool core_walk(struct core_state *state);

// core_trends.c. Fills in the nodes' weights and trends.
void core_find_trends(struct core_state *state);

// core_chains.c. Fills in the cycles, and describes the slowest.
void core_find_chains(struct core_state *state, struct core_chain *chain);

// core_units.c. Those of a width that was not measured are the nearest width's.
struct timing core_timing_of(const struct calibration *calibration, enum timed_operation operation,
                             enum timed_width width);
struct core_cost core_cost_of(const struct core_node *node);
// From the moment that the input is ready to that of the instruction's load, or of its operations.
double core_load_latency(const struct core_state *state, const struct core_step *step,
                         const struct core_cost *cost, bool is_forwarded);
double core_operation_latency(const struct calibration *calibration, const struct core_cost *cost);

// The node that made the value which a step passes on, if that is only a copy between registers.
int32_t core_origin(const struct core_state *state, const struct core_trace *trace, int32_t step);
// The cycles by which the result of one reaches the other sooner than its latency says.
double core_shortcut(const struct calibration *calibration, const struct core_cost *from,
                     const struct core_cost *to);

// A unit stands for all the ports that can do some operations, and is named after one of those.
struct unit_use {
    size_t count;
    struct {
        enum timed_operation unit;
        double cycles;
    } of[8];
};

struct core_uses {
    struct unit_use load;
    struct unit_use operations;
    struct unit_use store;
};

struct core_uses core_uses_of(const struct calibration *calibration, const struct core_cost *cost,
                              double splits);

// core_timing.c
enum {
    TIMING_WITHOUT_UNITS = 1 << 16, // beside the CORE_WITH_* flags
};

struct core_time {
    double own; // cycles an iteration
    double with_calls;
};

// `costs` has one for each node.
struct core_time core_time_trace(const struct core_state *state, const struct core_trace *trace,
                                 const struct core_cost *costs, unsigned flags);

// core_changes.c
struct core_time core_time_changed(const struct core_model *model, unsigned changes);
double core_count_fusable(const struct core_state *state);

// core_obstacles.c
void core_find_obstacles(struct core_model *model);
