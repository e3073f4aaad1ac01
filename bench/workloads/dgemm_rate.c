// Usage: dgemm_rate ORDER REPEATS. Prints the FLOPs a second of the fastest product.
#include <cblas.h>
#include <omp.h>

#include "common.h"

int main(int argc, char **argv)
{
    int n = (int)number_argument(argc, argv, 1);
    size_t count = (size_t)n * n;
    double *a = filled_array(count), *b = filled_array(count), *c = filled_array(count);
    double best = 0;
    for (long repeats = number_argument(argc, argv, 2); repeats > 0; repeats--) {
        double start = omp_get_wtime();
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
        double rate = 2.0 * n * n * n / (omp_get_wtime() - start);
        best = rate > best ? rate : best;
    }
    printf("%g\n", best);
    return 0;
}
