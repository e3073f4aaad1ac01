// What a machine's core, caches and kernel cost, as measured on it. The diagnosis prices a
// program's counts with these figures. They are plain data, which passes by name through the cache
// and the profile. Every member is a double, and 0 means that it was not measured.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A run with less CPU time is not diagnosed, and so the machine is not calibrated for it.
#define SHORTEST_DIAGNOSED_SECONDS 0.2

// The classes of instruction that are timed: X(constant, name). Those on general registers have
// only the scalar width.
#define TIMED_INTEGER_OPERATIONS(X)                                                             \
    X(INTEGER, integer) /* add, compare and logic */                                            \
    X(MOVE, move)                                                                               \
    X(SHIFT, shift)                                                                             \
    X(SCALED_ADD, scaled_add) /* an address with a scaled index, or of three terms */           \
    X(SELECT, select)         /* whatever turns flags into a value */                           \
    X(BIT_COUNT, bit_count)                                                                     \
    X(INTEGER_MULTIPLY, integer_multiply)                                                       \
    X(DIVIDE_32, divide_32)                                                                     \
    X(DIVIDE_64, divide_64)                                                                     \
    X(LOAD, load)                                                                               \
    X(INDEXED_LOAD, indexed_load) /* only its latency differs */                                \
    X(EXTEND, extend)             /* what extending the sign adds to a load */                  \
    X(STORE, store) /* its latency is to a load that spells the address in the same way */      \
    X(ALIASED_STORE, aliased_store)   /* and this one's to a load that does not */              \
    X(NARROW_STORE, narrow_store)     /* to a load that is wider, and so cannot be forwarded */ \
    X(LOAD_AND_STORE, load_and_store) /* the best mix of the two */                             \
    X(ATOMIC, atomic)                                                                           \
    X(BRANCH, branch) /* not taken */                                                           \
    X(TAKEN_BRANCH, taken_branch)                                                               \
    X(CALL, call) /* with its return */                                                         \
    X(INDIRECT_JUMP, indirect_jump)                                                             \
    X(TO_VECTOR, to_vector)     /* from a general register */                                   \
    X(FROM_VECTOR, from_vector) /* to a general register, or to the flags */

#define TIMED_VECTOR_OPERATIONS(X)                                                       \
    X(ADD, add)                                                                          \
    X(MULTIPLY, multiply)                                                                \
    X(FMA, fma)                                                                          \
    X(ADD_AND_MULTIPLY,                                                                  \
      add_and_multiply) /* the best mix; its latency is that of an add between others */ \
    X(COMPARE, compare) /* also minimum and maximum */                                   \
    X(DIVIDE_SINGLE, divide_single)                                                      \
    X(DIVIDE_DOUBLE, divide_double)                                                      \
    X(SQRT_SINGLE, sqrt_single)                                                          \
    X(SQRT_DOUBLE, sqrt_double)                                                          \
    X(CONVERT, convert)                                                                  \
    X(VECTOR_INTEGER, vector_integer) /* add, compare and logic */                       \
    X(VECTOR_MOVE, vector_move)                                                          \
    X(VECTOR_SHIFT, vector_shift)                                                        \
    X(VECTOR_MULTIPLY, vector_multiply)                                                  \
    X(SHUFFLE, shuffle) /* within 128 bits */                                            \
    X(PERMUTE, permute) /* across them */                                                \
    X(BLEND, blend)     /* by a vector of conditions */                                  \
    X(VECTOR_LOAD, vector_load)                                                          \
    X(VECTOR_STORE, vector_store)                   /* its latency is to a load */       \
    X(VECTOR_LOAD_AND_STORE, vector_load_and_store) /* two to one */                     \
    X(SPLIT_LOAD, split_load)                       /* across two cache lines */         \
    X(SPLIT_STORE, split_store)                                                          \
    X(MASKED_STORE, masked_store) /* by a vector of conditions */                        \
    X(GATHER_SINGLE, gather_single)                                                      \
    X(GATHER_DOUBLE, gather_double)                                                      \
    X(SCATTER_SINGLE, scatter_single)                                                    \
    X(SCATTER_DOUBLE, scatter_double)

enum timed_operation {
    TIMED_NOTHING, // it takes a slot to issue, and no unit
#define X(constant, name) TIMED_##constant,
    TIMED_INTEGER_OPERATIONS(X)
    TIMED_VECTOR_OPERATIONS(X)
#undef X
        TIMED_OPERATIONS,
    FIRST_TIMED_VECTOR_OPERATION = TIMED_ADD,
};

enum timed_width {
    TIMED_SCALAR,
    TIMED_128,
    TIMED_256,
    TIMED_512,
    TIMED_WIDTHS
};

// In cycles.
struct timing {
    double latency;  // until an instruction that needs its result can start
    double interval; // between the starts of independent ones: the reciprocal of the throughput
};

enum memory_level {
    MEMORY_L1,
    MEMORY_L2,
    MEMORY_LAST_CACHE, // not measured on a machine with two levels
    MEMORY_DRAM,
    MEMORY_LEVELS
};

// For one core, with the data in this level, and in huge pages if the kernel gives them.
struct level_figures {
    double cache_bytes;      // of one such cache
    double data_bytes;       // that the bandwidths were measured on
    double latency_ns;       // of a load whose address comes from the load before
    double random_ns;        // for each of many independent loads of random lines
    double read_bandwidth;   // bytes a second, in order
    double update_bandwidth; // loaded plus stored, when each line is read and written back
    double best_bandwidth;   // loaded plus stored, by the fastest kernel: the roof
};

struct calibration {
    double clock_hz; // the only figure that every run has

    double issue_width;   // instructions a cycle
    double window;        // instructions that can be in flight
    double integer_queue; // of those, how many can wait for their operands
    double vector_queue;  // the same for vector and floating-point instructions
    double misprediction_cycles;
    struct timing timings[TIMED_OPERATIONS][TIMED_WIDTHS];
    double flops[2][TIMED_WIDTHS][2]; // a second: [is single precision][width][with FMA]

    struct level_figures levels[MEMORY_LEVELS];
    double tlb_miss_ns;        // that a miss of both TLBs adds to a load's latency
    double random_tlb_miss_ns; // that it adds to each of many independent loads
    double page_fault_ns;      // for a fresh small page, with clearing it and giving it back
    double system_call_ns;     // for one that does nothing

    double cores; // that the job could use, and that the next figures were measured on
    double cpus;  // the hardware threads of those cores
    double all_cores_read_bandwidth; // from memory
    double all_cores_update_bandwidth;
    double all_cores_best_bandwidth;
    double line_transfer_ns;    // for a written cache line to reach another core
    double contended_atomic_ns; // of each, while another core does the same to the same word
    double contended_write_ns;  // of each increment, while another core writes the same line

    double disturbed; // 1 if other programs were running, so that figures may be too slow
};

// Whether it has more than the clock.
static inline bool calibration_is_whole(const struct calibration *calibration)
{
    return calibration->cores > 0;
}

// 0 if the instructions were not timed, as on any machine but x86-64.
unsigned calibration_vector_bits(const struct calibration *calibration);

// The figures by name, such as "clock_hz", "fma.256.latency" or "L2.read_bandwidth".
size_t calibration_figure_count(void);
const char *calibration_figure_name(size_t figure);
double calibration_figure(const struct calibration *calibration, size_t figure);
void calibration_set_figure(struct calibration *calibration, size_t figure, double value);
// NULL if there is no such figure.
double *calibration_find(struct calibration *calibration, const char *name);

// Whatever else runs can only slow a measurement down, so this keeps the faster of each figure.
void calibration_keep_best(struct calibration *calibration, const struct calibration *other);
