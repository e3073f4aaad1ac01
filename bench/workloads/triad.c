// Usage: triad PASSES LENGTH. STREAM's triad; each OpenMP thread has arrays of its own.
#include "common.h"

__attribute__((noinline)) static void triad(double *restrict a, const double *b, const double *c,
                                            long length)
{
    for (long i = 0; i < length; i++)
        a[i] = b[i] + 3 * c[i];
}

int main(int argc, char **argv)
{
    long passes = number_argument(argc, argv, 1), length = number_argument(argc, argv, 2);
#pragma omp parallel
    {
        double *a = filled_array(length), *b = filled_array(length), *c = filled_array(length);
        for (long pass = 0; pass < passes; pass++)
            triad(a, b, c, length);
        printf("%g\n", a[length / 2]);
    }
    return 0;
}
