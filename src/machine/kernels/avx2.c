#include <immintrin.h>

#define VECTOR_REGISTER "x"
#define CHAINS 14

#include "base/macros.h"
#include "machine/kernels/flops.h"

typedef dp256 vector;

#define STREAM_PAIR(place, first, second) \
    (_mm256_stream_pd((double *)(place), first), _mm256_stream_pd((double *)((place) + 1), second))

#include "machine/kernels/arrays.h"

BOTH_KERNELS(dp64, "vfmadd231sd %1, %1, %0")
BOTH_KERNELS(dp128, "vfmadd231pd %1, %1, %0")
BOTH_KERNELS(dp256, "vfmadd231pd %1, %1, %0")
BOTH_KERNELS(sp32, "vfmadd231ss %1, %1, %0")
BOTH_KERNELS(sp128, "vfmadd231ps %1, %1, %0")
BOTH_KERNELS(sp256, "vfmadd231ps %1, %1, %0")

static const struct flop_kernel flop_kernels[] = {
    BOTH_ENTRIES(dp, 64), BOTH_ENTRIES(dp, 128), BOTH_ENTRIES(dp, 256),
    BOTH_ENTRIES(sp, 32), BOTH_ENTRIES(sp, 128), BOTH_ENTRIES(sp, 256),
};

const struct kernel_set kernels_avx2 = {"AVX2", flop_kernels, COUNT_OF(flop_kernels), array_kernels,
                                        sizeof(vector)};
