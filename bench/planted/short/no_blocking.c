// 32 filters each sweep a signal that is larger than the caches.
// build: gcc -O3 -march=native
// kinds: memory_bound cache_bound
#include "../case.h"

enum {
    N = 1 << 23,
    FILTERS = 32,
    BLOCK = 1024,
    STEPS = 6
};

KERNEL void apply(double *restrict y, const double *restrict x, double w, int n)
{
    for (int i = 0; i < n; i++)
        y[i] = y[i] * w + x[i]; // HERE
}

int main(void)
{
    double *x = malloc(N * sizeof *x), *y = malloc(N * sizeof *y);
    for (int i = 0; i < N; i++)
        x[i] = y[i] = i % 17;
    for (int s = 0; s < STEPS; s++)
#ifdef FIXED
        for (int b = 0; b < N; b += BLOCK)
            for (int k = 0; k < FILTERS; k++)
                apply(y + b, x + b, 1.0 / (k + 2), BLOCK);
#else
        for (int k = 0; k < FILTERS; k++)
            apply(y, x, 1.0 / (k + 2), N);
#endif
    printf("%.6g\n", y[99]);
}
