// A polynomial in L1 is built for SSE2. The fix uses the widest vectors, and FMA.
// build: gcc -O3
// fix: -march=native -mprefer-vector-width=512
// kinds: narrow_vectors
#include "../case.h"

enum {
    N = 1024,
    STEPS = 1000000
};

static _Alignas(64) double x[N], y[N];

KERNEL void polynomial(void)
{
    for (int i = 0; i < N; i++) {
        double tail = 0.04 + x[i] * (0.008 + x[i] * (0.001 + x[i] * 0.0002)); // HERE
        y[i] = 1 + x[i] * (0.9 + x[i] * (0.5 + x[i] * (0.17 + x[i] * tail))); // HERE
    }
}

int main(void)
{
    for (int i = 0; i < N; i++)
        x[i] = i * 1e-3;
    for (int s = 0; s < STEPS; s++)
        polynomial();
    printf("%.6g\n", y[99]);
}
