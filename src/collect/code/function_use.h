// A run's counts and samples, sorted by the function of the machine code that they fell in. Private
// to this folder.
#pragma once

#include "base/arena.h"
#include "collect/code/module_counts.h"
#include "collect/sampling/code_samples.h"
#include "symbols/functions.h"

// How much of a run some code was.
struct code_weight {
    uint64_t instructions;
    uint64_t flops;
    uint64_t samples;
    uint64_t total_samples;
    uint64_t self_ns;
    uint64_t total_ns; // with what it calls
};

// Neighbours in a module's counts.
struct counted_span {
    const struct counted_instruction *items;
    size_t count;
};

enum function_detail {
    DETAIL_NONE,
    DETAIL_LOOPS,
    DETAIL_INSTRUCTIONS, // and loops
};

struct function_use {
    struct module_use *module;
    const struct function *function;
    struct code_weight weight;
    size_t counted_instructions; // how many distinct ones ran
    ARRAY(struct counted_span) counted;
    ARRAY(uint32_t) frames; // indexes of the samples' frames
    ARRAY(const struct sampled_count *) sampled_counts;
    enum function_detail detail; // that the profile is to have
    bool is_written;
};

struct module_use {
    struct module *module;
    const struct simulated_code *simulated; // NULL if it has no counts
    ARRAY(struct function_use *) functions; // by function number, or NULL
};

struct code_use {
    const struct code_samples *samples;
    struct code_weight weight; // of the whole run
    ARRAY(struct module_use *) modules;
    struct function_use **function_of_frame; // NULL for code that is in no known function
};

// The result borrows `samples`, and the counts that are added to it.
void code_use_init(struct code_use *use, const struct code_samples *samples);
void code_use_deinit(struct code_use *use);
struct module_use *code_use_add_module(struct code_use *use, const struct module_counts *counts);
// Adds the entry `first` of the module's counts, and those after it that are in the same function.
// Gives their number.
size_t code_use_add_span(struct code_use *use, struct module_use *module,
                         const struct module_counts *counts, size_t first);

struct function_use *module_use_function(struct module_use *module,
                                         const struct function *function);

#define for_each_counted(entry, use)        \
    array_for_each (span_, &(use)->counted) \
        array_for_each (entry, span_)
