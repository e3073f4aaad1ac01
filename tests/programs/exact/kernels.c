// kernels NAME THREADS: each thread runs one kernel once, on arrays of its own. The vector width
// is the compiler's choice; all sizes are multiples of every width.
// lint: -DREAL=double
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    LENGTH = 4096,
    SIDE = 64,
    MOST_THREADS = 8
};

#define KERNEL __attribute__((noipa)) static void
#define ARRAYS REAL *restrict a, const REAL *restrict b, const REAL *restrict c

KERNEL triad(ARRAYS)
{
    for (int i = 0; i < LENGTH; i++)
        a[i] = b[i] + 3 * c[i];
}

// Sixteen partial sums let it be vectorized with no change to the order of the additions.
KERNEL dot(ARRAYS)
{
    for (int i = 0; i < LENGTH; i += 16) {
#pragma GCC unroll 1
        for (int lane = 0; lane < 16; lane++)
            a[lane] += b[i + lane] * c[i + lane];
    }
}

KERNEL stencil(ARRAYS)
{
    for (int i = 0; i < LENGTH; i++)
        a[i] = (b[i] + b[i + 1] + b[i + 2]) / c[i];
}

KERNEL matrix(ARRAYS)
{
    for (int i = 0; i < SIDE; i++) {
        for (int k = 0; k < SIDE; k++) {
            for (int j = 0; j < SIDE; j++)
                a[i * SIDE + j] += b[i * SIDE + k] * c[k * SIDE + j];
        }
    }
}

static void *run_kernel(void *name)
{
    REAL *a = calloc(LENGTH, sizeof *a), *b = calloc(LENGTH + 2, sizeof *b);
    REAL *c = calloc(LENGTH, sizeof *c);
    (strcmp(name, "triad") == 0     ? triad
     : strcmp(name, "dot") == 0     ? dot
     : strcmp(name, "stencil") == 0 ? stencil
                                    : matrix)(a, b, c);
    free(a);
    free(b);
    free(c);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_THREADS];
    int count = argc > 2 ? atoi(argv[2]) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    for (int i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, run_kernel, argv[1]);
    run_kernel(argv[1]);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
