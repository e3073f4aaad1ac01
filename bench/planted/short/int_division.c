// A periodic boundary by integer remainder in a floating-point stencil.
// build: gcc -O2
// kinds: division
#include "../case.h"

enum {
    N = 1000,
    STEPS = 200000
};

static double u[N], v[N];

KERNEL void smooth(long n, double *restrict to, const double *restrict from)
{
    for (long i = 0; i < n; i++)
#ifdef FIXED
        to[i] = 0.5 * (from[i ? i - 1 : n - 1] + from[i + 1 < n ? i + 1 : 0]);
#else
        to[i] = 0.5 * (from[(i + n - 1) % n] + from[(i + 1) % n]); // HERE
#endif
}

int main(void)
{
    for (int i = 0; i < N; i++)
        u[i] = 1 + i % 9;
    for (int s = 0; s < STEPS / 2; s++) {
        smooth(N, v, u);
        smooth(N, u, v);
    }
    printf("%.6g\n", u[99]);
}
