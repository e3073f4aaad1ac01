#include <immintrin.h>

#define VECTOR_REGISTER "v"
#define CHAINS 24

#include "base/macros.h"
#include "machine/kernels/flops.h"

typedef dp512 vector;

#define STREAM_PAIR(place, first, second) \
    (_mm512_stream_pd((double *)(place), first), _mm512_stream_pd((double *)((place) + 1), second))

#include "machine/kernels/arrays.h"

BOTH_KERNELS(dp512, "vfmadd231pd %1, %1, %0")
BOTH_KERNELS(sp512, "vfmadd231ps %1, %1, %0")

static const struct flop_kernel flop_kernels[] = {
    BOTH_ENTRIES(dp, 512),
    BOTH_ENTRIES(sp, 512),
};

const struct kernel_set kernels_avx512 = {"AVX-512", flop_kernels, COUNT_OF(flop_kernels),
                                          array_kernels, sizeof(vector)};
