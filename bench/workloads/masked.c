// Usage: masked PASSES. AVX-512 arithmetic under a mask that depends on the data, in the L1 cache.
// lint: -mavx512f
#include "common.h"

#include <immintrin.h>

enum {
    LENGTH = 1024,
    LANES = 8
};

__attribute__((noinline)) static void update(double *restrict a, const double *b)
{
    const __m512d half = _mm512_set1_pd(0.5);
    for (int i = 0; i < LENGTH; i += LANES) {
        __m512d x = _mm512_loadu_pd(a + i), y = _mm512_loadu_pd(b + i);
        __mmask8 large = _mm512_cmp_pd_mask(y, half, _CMP_GT_OQ);
        x = _mm512_mask_mul_pd(x, large, x, half);
        _mm512_storeu_pd(a + i, _mm512_mask_fmadd_pd(x, large, half, y));
    }
}

int main(int argc, char **argv)
{
    long passes = number_argument(argc, argv, 1);
    double *a = filled_array(LENGTH), *b = filled_array(LENGTH);
    for (long pass = 0; pass < passes; pass++)
        update(a, b);
    printf("%g\n", a[LENGTH / 2]);
    free(a);
    free(b);
    return 0;
}
