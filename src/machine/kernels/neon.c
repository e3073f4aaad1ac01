#define VECTOR_REGISTER "w"
#define CHAINS 24

#include "base/macros.h"
#include "machine/kernels/flops.h"

typedef dp128 vector;

#define STREAM_PAIR(place, first, second) \
    __asm__ volatile("stnp %q0, %q1, [%2]" ::"w"(first), "w"(second), "r"(place) : "memory")

#include "machine/kernels/arrays.h"

BOTH_KERNELS(dp64, "fmadd %d0, %d1, %d1, %d0")
BOTH_KERNELS(dp128, "fmla %0.2d, %1.2d, %1.2d")
BOTH_KERNELS(sp32, "fmadd %s0, %s1, %s1, %s0")
BOTH_KERNELS(sp128, "fmla %0.4s, %1.4s, %1.4s")

static const struct flop_kernel flop_kernels[] = {
    BOTH_ENTRIES(dp, 64),
    BOTH_ENTRIES(dp, 128),
    BOTH_ENTRIES(sp, 32),
    BOTH_ENTRIES(sp, 128),
};

const struct kernel_set kernels_neon = {"NEON", flop_kernels, COUNT_OF(flop_kernels), array_kernels,
                                        sizeof(vector)};
