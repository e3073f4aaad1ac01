// The flat profile: counts and time by module, function and source line. Code that was inlined
// counts as the function that it came from.
#pragma once

#include "analysis/subject.h"

struct code_row {
    struct subject subject;
    profile_id module;
    profile_id function; // 0 in a module's row; in a line's, the first that has code on it
    profile_id file;
    unsigned line;
    struct times self;
    struct times total;  // with what it calls; recursion counts once
    uint64_t *values;    // by quantity id; NULL if nothing was counted
    float *error_bounds; // of simulated counts, by quantity id; negative where there is no count
    bool is_partial;     // its exact counts lack those of some host
    const struct script_figures *script; // with what it calls; NULL unless it is Python's
    uint64_t spin_instructions;
    double weight;        // orders rows of equal time: FLOPs plus instructions
    const void *last_row; // the row of time last added to `total`
};

struct code_table {
    struct code_row *items; // most work first
    size_t count;
    size_t capacity;
};

struct code {
    struct code_table modules;
    struct code_table functions;
    struct code_table lines;
    struct code_row work; // all code, in two parts
    struct code_row spin;
    uint64_t unplaced_cpu_ns; // in no row of the tables, since it has no stack
    bool has_exact_counts;
    enum reading_source *sources; // by quantity id; exact unless some count is not
    struct reading *run_readings;
};

// Fills in the analysis's `code`, once it has its scopes.
void code_build(struct analysis *analysis);
void code_deinit(struct code *code);

// Whether the quantity was counted for each piece of code.
bool code_has_quantity(const struct code *code, profile_id quantity);

static inline uint64_t code_spin_count(const struct code *code, profile_id quantity)
{
    return code->spin.values ? code->spin.values[quantity] : 0;
}

void code_row_init(struct code_row *row, const struct analysis *analysis, profile_id location);
void code_row_count(struct code_row *row, struct analysis *analysis,
                    const struct profile_code_count *count);
// Those of all three caches together, for sorting.
double code_row_misses(const struct code_row *row);
// What is shown beside its source: for Python, the figures that include what it calls.
const struct subject *code_row_shown(const struct code_row *row);
// Whether spin-waiting is most of what the code did.
bool code_row_spins(const struct code_row *row);

typedef ARRAY(const struct code_row *) code_row_list;

// The rows that have some of a kind of time, the longest first. The caller deinits the array.
code_row_list code_longest(const struct code_table *table,
                           uint64_t (*time_of)(const struct code_row *row));
