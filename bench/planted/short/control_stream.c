// Tuned: one fused in-place pass at memory's speed, which nothing can reuse.
// build: gcc -O3 -march=native
// kinds: none
#include "../case.h"

enum {
    N = 1 << 25,
    STEPS = 60
};

KERNEL double scale(double *x, double w)
{
    for (int i = 0; i < N; i++)
        x[i] = x[i] * w + 1;
    return x[N - 1];
}

int main(void)
{
    double *x = malloc(N * sizeof *x), w = 0.5;
    for (int i = 0; i < N; i++)
        x[i] = i;
    for (int s = 0; s < STEPS; s++)
        w = 1 / (1 + scale(x, w));
    printf("%.6g\n", w);
}
