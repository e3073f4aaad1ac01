// The run over time: its stretches, with all hosts added up.
#pragma once

#include "analysis/subject.h"

// In the order in which they are preferred as the measure of speed, up to CPU time.
enum stretch_quantity {
    STRETCH_FLOPS,
    STRETCH_INSTRUCTIONS,
    STRETCH_USER_SECONDS,
    STRETCH_CPU_SECONDS,
    STRETCH_VECTOR_INSTRUCTIONS,
    STRETCH_VECTOR_ELEMENTS,
    STRETCH_SIMULATION_SECONDS,
    STRETCH_FIRST_SIMULATED,
    STRETCH_QUANTITY_COUNT = STRETCH_FIRST_SIMULATED + 8
};

extern const char *const stretch_quantity_names[STRETCH_QUANTITY_COUNT];

struct function_time {
    profile_id function;
    double cpu_seconds;
    double blocked_seconds;
};

// The part of a function's blocked time that one line asked for.
struct blocked_call {
    profile_id function;
    profile_id caller; // a location
    double seconds;
};

// A part of the run. Its times count from the run's start.
struct stretch {
    struct subject subject;
    double start_seconds;
    double end_seconds;
    struct reading amounts[STRETCH_QUANTITY_COUNT];
    double counted_seconds[STRETCH_QUANTITY_COUNT];      // how much of it each amount covers
    double covered_instructions[STRETCH_QUANTITY_COUNT]; // the same, for the simulated ones
    ARRAY(struct function_time) functions;
    ARRAY(struct blocked_call) blocked_calls;
};

typedef ARRAY(struct stretch) stretch_list;

stretch_list stretches_build(const struct analysis *analysis);
void stretches_deinit(stretch_list *stretches);

// Makes `sum` take in `more`, which need not be its neighbour.
void stretch_add(struct stretch *sum, const struct stretch *more);
// With nothing in it, for stretch_add.
struct stretch stretch_empty(const struct analysis *analysis, double start_seconds);
void stretch_deinit(struct stretch *stretch);
// By CPU time, or by that and the time blocked. The longest blocked calls come first.
void stretch_sort_functions(struct stretch *stretch, bool with_blocked);

static inline double stretch_seconds(const struct stretch *stretch)
{
    return stretch->end_seconds - stretch->start_seconds;
}
