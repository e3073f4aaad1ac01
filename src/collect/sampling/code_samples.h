// What the samples of a run say about its code, summed over all threads.
#pragma once

#include "base/array.h"
#include "collect/sampling/sampler.h"

// One frame of the calling-context tree.
struct sampled_frame {
    struct module *module; // or NULL
    uint64_t offset;       // of the instruction that ran, or of the last byte of a call
    uint32_t caller;       // a lower index; 0 stands for none
    uint64_t samples;      // on the CPU
    uint64_t total_samples;
    uint64_t self_ns;  // on the CPU
    uint64_t total_ns; // with the frames that it called
};

// A PMU's events at one instruction.
struct sampled_count {
    struct module *module;
    uint64_t offset;
    const char *quantity;
    uint64_t value;
};

struct code_samples {
    ARRAY(struct sampled_frame) frames;
    ARRAY(struct sampled_count) counts;
};

// `sampler` may be NULL.
void code_samples_init(struct code_samples *samples, const struct sampler *sampler);
void code_samples_deinit(struct code_samples *samples);
