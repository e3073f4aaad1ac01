#include <immintrin.h>

#define VECTOR_REGISTER "x"
#define CHAINS 14

#include "base/macros.h"
#include "machine/kernels/flops.h"

typedef dp128 vector;

#define STREAM_PAIR(place, first, second) \
    (_mm_stream_pd((double *)(place), first), _mm_stream_pd((double *)((place) + 1), second))

#include "machine/kernels/arrays.h"

PLAIN_KERNEL(dp64)
PLAIN_KERNEL(dp128)
PLAIN_KERNEL(sp32)
PLAIN_KERNEL(sp128)

static const struct flop_kernel flop_kernels[] = {
    PLAIN_ENTRY(dp, 64),
    PLAIN_ENTRY(dp, 128),
    PLAIN_ENTRY(sp, 32),
    PLAIN_ENTRY(sp, 128),
};

const struct kernel_set kernels_sse2 = {"SSE2", flop_kernels, COUNT_OF(flop_kernels), array_kernels,
                                        sizeof(vector)};
