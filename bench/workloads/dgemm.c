// Usage: dgemm ORDER. One product of two square matrices.
#include <cblas.h>

#include "common.h"

int main(int argc, char **argv)
{
    int n = (int)number_argument(argc, argv, 1);
    size_t count = (size_t)n * n;
    double *a = filled_array(count), *b = filled_array(count), *c = filled_array(count);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
    printf("%g\n", c[count / 2]);
    return 0;
}
