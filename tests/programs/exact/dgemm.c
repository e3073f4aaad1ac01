// dgemm N: one product of two N by N matrices, by OpenBLAS.
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1;
    size_t size = (size_t)n * n;
    double *a = calloc(3 * size, sizeof *a), *b = a + size, *c = b + size;
    for (size_t i = 0; i < 2 * size; i++)
        a[i] = 1;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
    printf("%g\n", c[size - 1]);
    free(a);
    return 0;
}
