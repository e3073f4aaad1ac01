// What one task did in one interval.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "catalog/reading.h"

// From the best to the least.
enum task_source {
    SOURCE_ENGINE,
    SOURCE_LEDGER,
    SOURCE_PMU,
    SOURCE_SAMPLED,
    SOURCE_KERNEL,
    TASK_SOURCE_TOTAL
};

// X(constant, name in JSON and in the catalog)
#define TASK_COUNTS(X)                          \
    X(USER_SECONDS, user_seconds)               \
    X(SYSTEM_SECONDS, system_seconds)           \
    X(INSTRUCTIONS, instructions)               \
    X(CYCLES, cycles)                           \
    X(FLOPS, flops)                             \
    X(FMA_OPERATIONS, fma_operations)           \
    X(VECTOR_INSTRUCTIONS, vector_instructions) \
    X(VECTOR_ELEMENTS, vector_elements)         \
    X(LOAD_BYTES, load_bytes)                   \
    X(STORE_BYTES, store_bytes)                 \
    X(LLC_ACCESSES, llc_accesses)               \
    X(LLC_MISSES, llc_misses)                   \
    X(VECTOR_SECONDS, vector_seconds)           \
    X(L1_MISS_SECONDS, l1_miss_seconds)         \
    X(PORT_CONFLICT_SECONDS, port_conflict_seconds)

enum task_count {
#define X(constant, name) COUNT_##constant,
    TASK_COUNTS(X)
#undef X
    TASK_COUNT_TOTAL
};

// veperf's columns. X(heading, name in JSON, width, decimals, unit)
#define TASK_COLUMNS(X)                   \
    X(USRSEC, usrsec, 9, 2, "s")          \
    X(EFFTIME, efftime, 7, 3, "")         \
    X(MOPS, mops, 7, 0, "")               \
    X(MFLOPS, mflops, 8, 0, "")           \
    X(AVGVL, avgvl, 5, 0, "")             \
    X(VOPRAT, voprat, 8, 1, "%")          \
    X(VTIMERATIO, vtimeratio, 10, 1, "%") \
    X(L1CMISS, l1cmiss, 7, 0, "%")        \
    X(PORTCONF, portconf, 8, 0, "%")      \
    X(VLLCHIT, vllchit, 8, 0, "%")

enum task_column {
#define X(heading, name, width, decimals, unit) COLUMN_##heading,
    TASK_COLUMNS(X)
#undef X
    TASK_COLUMN_TOTAL
};

struct column_format {
    const char *heading;
    const char *name;
    int width; // with the unit
    int decimals;
    const char *unit;
};

enum slow_cause {
    NOT_SLOW,
    SLOW_IN_SYSTEM_CALLS,
    SLOW_WAITING_FOR_MEMORY,
    SLOW_SCALAR,
    SLOW_UNKNOWN,
    SLOW_CAUSE_TOTAL
};

// The make-up of sampled code. Each sample stands for one instruction of the average kind in the
// stretch of code around it.
struct code_mix {
    double samples;
    double vector_samples; // in stretches that hold packed floating-point arithmetic
    double vector_instructions;
    double vector_elements;
};

struct hot_function {
    const char *name;
    const char *module;
    double share; // of the task's samples
};

// Where a thread is in its Python script.
struct script_place {
    const char *function;
    const char *file; // NULL if it is in none, or that is not known
    unsigned line;
};

enum {
    HOT_FUNCTIONS = 6,
    HISTORY_LENGTH = 32,
};

// The latest come last. What was not measured is NaN.
struct task_history {
    float mflops[HISTORY_LENGTH]; // per elapsed second
    float efftime[HISTORY_LENGTH];
    unsigned slow_intervals; // in a row, up to now
};

// Only `slurm_job` may be NULL.
struct task_owner {
    char *program; // as it was called: "./solver"
    char *command; // with its arguments
    char *user;
    char *slurm_job;
};

// It borrows its texts, which hold until the next interval.
struct task_row {
    pid_t pid;
    pid_t tid;        // the pid, in the row of a whole process
    unsigned threads; // 1, unless it is a whole process
    uint64_t birth;   // tells apart the tasks that have had one id
    size_t node;      // among the interval's
    const char *comm;
    const struct task_owner *owner;
    const char *region; // the innermost that is open, or NULL
    struct script_place script;
    enum task_source source;
    double elapsed_seconds;
    double runnable_seconds; // waiting for a CPU
    double original_vllchit; // what the original veperf makes of an engine's filled lines, or 0
    double total_user_seconds;
    struct reading counts[TASK_COUNT_TOTAL];
    struct code_mix mix;
    struct hot_function functions[HOT_FUNCTIONS]; // hottest first; unused ones have no name
    struct reading metrics[TASK_COLUMN_TOTAL];
    enum slow_cause slow;
    const struct task_history *history;
};

typedef ARRAY(struct task_row) task_row_list;

extern const struct column_format column_formats[TASK_COLUMN_TOTAL];
extern const char *const task_count_names[TASK_COUNT_TOTAL];
extern const char *const task_source_names[TASK_SOURCE_TOTAL];
// As a key ("system_calls"), and in words ("in system calls").
extern const char *const slow_cause_names[SLOW_CAUSE_TOTAL];
extern const char *const slow_cause_words[SLOW_CAUSE_TOTAL];

// Gives every count but the kernel's times one reading, usually an absent one.
void row_fill_counts(struct task_row *row, struct reading reading);
// Works out the metrics from the counts and the mix.
void row_derive(struct task_row *row);
// The row of a process, from those of its threads. Its MOPS and MFLOPS are the sums of theirs.
struct task_row row_of_process(const struct task_row *threads, size_t count);

// The same in every interval, and for no other task.
uint64_t task_row_key(const struct task_row *row);
// User and system time.
double row_cpu_seconds(const struct task_row *row);
// Whether it used so little of a CPU that there is nothing to say about it.
bool row_is_idle(const struct task_row *row);
