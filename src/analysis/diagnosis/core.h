// A model of the core: how many cycles an iteration of a loop takes when its data is in L1 and its
// branches are predicted, what sets that limit, and what a change would make of it. It is a plain
// function of the instructions, their counts and the machine's calibration.
//
//     struct core_code code = core_code_of_loop(&index, compiled_loop);   // core_profile.h
//     struct core_model *model = core_model_create(&code, index.calibration);
//     double gain = model->cycles / core_model_cycles(model, CORE_WITHOUT_DIVISION);
//
// Cycles are for one iteration of the loop as compiled, and for its own instructions: like its self
// time, they leave out inner loops and the functions that it calls. For a function's code outside
// its loops, an iteration is a call.
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/calibration.h"
#include "isa/data_flow.h"

enum core_place {
    CORE_OUTSIDE, // elsewhere in the function
    CORE_OWN,
    CORE_INNER,  // in a loop inside it
    CORE_CALLEE, // in another function
};

// What the simulation saw of an instruction. All of it is optional, and shares are of its
// executions. Without it, the model goes by the address expressions, and takes different pointers
// for different arrays, aligned to cache lines.
struct core_observed {
    bool has_pattern; // the next five are known
    bool is_irregular;
    int64_t stride;          // in bytes, unless it is irregular
    double forwarded;        // the share that read what a store had just written
    uint64_t store;          // that store's address
    unsigned store_distance; // how many accesses earlier
    bool has_splits;
    double splits; // the share that crossed a cache line
    // These count only under CORE_WITH_MISPREDICTIONS and CORE_WITH_MISSES.
    double mispredicted;
    double served_by[MEMORY_LEVELS]; // the shares that no prefetcher hides; that of L1 is ignored
};

struct core_instruction {
    uint64_t address;
    const uint8_t *code;
    size_t size;
    uint64_t executions;
    uint64_t taken; // of a conditional branch
    enum core_place place;
    int32_t row; // the caller's own; core_profile.h puts the id of the profile's instruction here
    struct core_observed observed;
};

struct core_code {
    unsigned machine; // ELF's number for the instruction set
    // By address: all that is known of the function, and of any functions that it calls directly.
    ARRAY(struct core_instruction) instructions;
    uint64_t entry;  // of the function
    uint64_t header; // at which an iteration begins; the entry, for code outside loops
    bool is_loop;
    bool is_counted; // else branches are guessed, and the loop is taken to be long
    double trips;    // iterations for each entry
};

static inline bool core_decode(const struct core_code *code,
                               const struct core_instruction *instruction, struct data_flow *flow)
{
    return data_flow_decode(code->machine, instruction->code, instruction->size,
                            instruction->address, flow);
}

enum core_limit {
    CORE_ISSUE,   // the number of instructions, and of taken branches
    CORE_UNITS,   // the throughput of one class of instruction, `busiest`
    CORE_DIVIDER, // divisions and square roots
    CORE_CHAIN,   // each iteration waits for the one before
    CORE_LATENCY, // iterations are independent, but too long for the core to overlap enough of them
    CORE_LIMITS
};

enum chain_nature {
    CHAIN_NONE,          // nothing is carried but counters and pointers that step
    CHAIN_REDUCTION,     // a sum, product, minimum or the like, which could be split
    CHAIN_MEMORY,        // the same, but kept in memory: stored and loaded again in each iteration
    CHAIN_RECURRENCE,    // each value is needed, or the operations cannot be regrouped
    CHAIN_POINTER_CHASE, // a load gives the address of the next
};

struct chain_link {
    const struct core_instruction *instruction;
    const char *operation; // "add", "multiply", "FMA", "divide", "load", "store and reload", ...
    double cycles;         // that it adds to an iteration
};

// The slowest of the loop's carried dependencies.
struct core_chain {
    enum chain_nature nature;
    double cycles;          // if the loop were long; with few trips, limits[CORE_CHAIN] is less
    bool is_floating_point; // so splitting it changes the rounding
    bool passes_memory;
    bool passes_stack; // as the variables of an unoptimised build do
    // Each step has the form (a x + b) / (c x + d), in floating point. The numerator and the
    // denominator of x then follow linear recurrences, which need no division.
    bool is_fractional;
    ARRAY(struct chain_link) links; // by address, without the moves that cost nothing
};

struct core_division {
    const struct core_instruction *instruction;
    bool is_integer;
    bool is_sqrt;
    bool is_invariant; // its divisor is the same in every iteration
    bool needs_chain;  // its divisor, or what it takes the root of, is a part of its own recurrence
    double cycles;     // for which it keeps the divider busy, in an iteration
};

// What may have kept the compiler from vectorising, from the hardest to remove to the easiest.
enum obstacle_kind {
    OBSTACLE_RECURRENCE, // also a pointer chase
    OBSTACLE_INNER_LOOP,
    OBSTACLE_ATOMIC,
    OBSTACLE_CALL,
    OBSTACLE_EXIT,    // the data decides when the loop ends
    OBSTACLE_SCATTER, // a store to an address that comes from the data
    OBSTACLE_INTEGER_DIVISION,
    OBSTACLE_FEW_TRIPS,
    OBSTACLE_GATHER, // a load from such an address
    OBSTACLE_STRIDE, // an access that skips elements
    OBSTACLE_BRANCH, // on the data
    OBSTACLE_ALIAS,  // a value is loaded again after each store, or the arrays' overlap is checked
    OBSTACLE_ERRNO,  // a square root keeps a call of libm for negative arguments
    OBSTACLE_REDUCTION, // in floating point, whose order the compiler must keep
    OBSTACLE_KINDS
};

struct core_model {
    double cycles;
    double cycles_with_calls;   // and with the callees whose instructions were given
    enum core_limit limit;      // the one that binds
    double limits[CORE_LIMITS]; // the cycles that each would take alone
    enum timed_operation busiest;
    double unit_cycles[TIMED_OPERATIONS]; // that each class would take alone
    struct core_chain chain;
    ARRAY(struct core_division) divisions; // the costliest first

    double instructions;    // in an iteration
    double stack_accesses;  // of those, loads and stores of the frame's variables
    bool looks_unoptimized; // its variables live on the stack, the loop's counter too
    bool is_floating_point; // most of its work on data is
    unsigned element_bits;  // of that work
    unsigned vector_bits;   // at which most of that work is done; 0 if it is scalar
    unsigned widest_bits;   // that the machine has
    double fusable;         // multiplies in an iteration that an FMA could join with their add
    // An instruction that shows each obstacle, or NULL. With none at all, a scalar loop is so
    // because of the build's flags or the compiler's estimate of the gain.
    const struct core_instruction *obstacles[OBSTACLE_KINDS];

    struct core_state *state; // private
};

// They can be combined.
enum core_change {
    // Reductions get as many accumulators as they need, in registers. Recurrences stay.
    CORE_SPLIT_REDUCTIONS = 1 << 0,
    // No chain is left at all, as if independent instances of the loop were interleaved.
    CORE_WITHOUT_CHAINS = 1 << 1,
    CORE_WITHOUT_DIVISION = 1 << 2,           // each becomes a multiplication
    CORE_WITHOUT_INVARIANT_DIVISION = 1 << 3, // only those by an invariant divisor do
    CORE_WITHOUT_SQRT = 1 << 4,
    // Vectorised, or widened, to so many bits or to the most that the machine has, if that is less.
    // The cycles are still for the work of one of today's iterations. Recurrences, calls and
    // integer divisions stay scalar, gathers and strides are paid for by the element, both sides of
    // a branch are executed, and few trips fill few lanes. A reduction gets one vector of sums.
    CORE_VECTORS_128 = 1 << 5,
    CORE_VECTORS_256 = 1 << 6,
    CORE_VECTORS_512 = 1 << 7,
    CORE_WIDEST_VECTORS = CORE_VECTORS_512,
    CORE_WITH_FMA = 1 << 8,
    // Variables move from the stack to registers, and addresses step instead of being recomputed.
    CORE_OPTIMIZED = 1 << 9,
    // These add what was observed. They account for what the core overlaps with a miss, and for the
    // time that a mispredicted branch waits for its condition.
    CORE_WITH_MISPREDICTIONS = 1 << 10,
    CORE_WITH_MISSES = 1 << 11,
};

// NULL if the code cannot be decoded or never ran, or the calibration has no timings. The model
// borrows both arguments.
struct core_model *core_model_create(const struct core_code *code,
                                     const struct calibration *calibration);
// It may be NULL.
void core_model_destroy(struct core_model *model);

// The cycles after the changes, by whichever limit then binds. Memory's bandwidth is not among
// them.
double core_model_cycles(const struct core_model *model, unsigned changes);

// How the address of one of the loop's own instructions moves, as far as the code shows.
enum core_addressing {
    ADDRESSING_UNKNOWN,
    ADDRESSING_CONTIGUOUS, // with its neighbours it leaves no gaps, or it does not move
    ADDRESSING_STRIDED,
    ADDRESSING_FROM_DATA,
};

enum core_addressing core_model_addressing(const struct core_model *model, uint64_t address);

// "issue", "units", "divider", "chain" or "latency".
const char *core_limit_name(enum core_limit limit);
// In the words of a finding: "add", "load", "shuffle".
const char *core_operation_name(enum timed_operation operation);
