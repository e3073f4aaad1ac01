// The loops that measure the machine, for the best instruction set that it has.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Arithmetic in registers, in enough independent chains to keep every unit busy.
struct flop_kernel {
    const char *precision; // "dp" or "sp"
    unsigned vector_bits;
    bool fma;
    unsigned flops; // of one round
    void (*run)(uint64_t rounds);
};

enum {
    KERNEL_BLOCK = 64, // doubles; arrays are aligned to a block, and a whole number of them long
    MOST_ARRAYS = 4,
};

// The arrays hold ones, and whatever order the kernels run in, no value becomes subnormal.
struct array_kernel {
    const char *name;
    unsigned arrays;
    unsigned loads; // these three are for each element
    unsigned stores;
    unsigned flops;
    bool streams; // its stores pass the caches by
    void (*run)(double *const *arrays, size_t length, size_t passes);
};

// Each of the first two groups is STREAM's four kernels in order, on the arrays a, b and c.
enum {
    STREAM_KERNELS = 4,
    FIRST_PLAIN_STREAM = 0,
    FIRST_STREAMING_STREAM = STREAM_KERNELS,
    ARRAY_KERNELS = 2 * STREAM_KERNELS + 6,
};

struct kernel_set {
    const char *name;
    const struct flop_kernel *flop_kernels; // from narrow to wide
    size_t flop_kernel_count;
    const struct array_kernel *array_kernels; // ARRAY_KERNELS of them
    unsigned vector_bytes;                    // of one of their loads or stores
};

extern const struct kernel_set kernels_sse2, kernels_avx2, kernels_avx512, kernels_neon;

// Those that this CPU can run, from the best to the plainest, then NULL.
const struct kernel_set *const *kernel_sets(void);

// Runs STREAM's four kernels one after the other, `repeats` times.
void kernels_run_stream(const struct kernel_set *set, bool streaming, double *const *arrays,
                        size_t length, unsigned repeats);
