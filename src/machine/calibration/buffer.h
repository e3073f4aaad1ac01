// Memory for the kernels that measure bandwidth and latency, and a walk through it.
#pragma once

#include <stdint.h>

#include "base/calibration.h"
#include "machine/kernels.h"

struct buffer {
    char *data;     // filled with ones, as doubles
    uint64_t bytes; // that were filled
    uint64_t place; // where the walk goes on
};

// In huge pages if the kernel gives them. It stops filling at `deadline_ns`, and is empty if there
// is no memory.
struct buffer buffer_create(uint64_t bytes, uint64_t deadline_ns);
void buffer_destroy(struct buffer *buffer);

// Runs the kernel over about a megabyte of the first `bytes`, going on where it last stopped, so
// that what comes next has been out of the caches longest. Returns the bytes loaded and stored.
double buffer_walk(struct buffer *buffer, uint64_t bytes, const struct array_kernel *kernel);

// The kernels that are worth trying for a bandwidth.
struct bandwidth_kernels {
    size_t count;
    const struct array_kernel *kernels[ARRAY_KERNELS];
};

struct bandwidth_kernels bandwidth_kernels_for(enum memory_level level);
// Raises those of the three bandwidths that the kernel's rate bears on.
void bandwidths_raise(const struct array_kernel *kernel, double rate, double *read, double *update,
                      double *best);
