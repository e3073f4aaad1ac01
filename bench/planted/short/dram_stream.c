// Four passes stream the same arrays from DRAM; fusing helps, vectors do not.
// build: gcc -O2
// kinds: memory_bound
#include "../case.h"

enum {
    STEPS = 40
};

KERNEL void step(long n, double *restrict x, double *restrict v, const double *restrict f,
                 double dt)
{
#ifdef FIXED
    for (long i = 0; i < n; i++) {
        double w = v[i] + dt * f[i], y = x[i] + dt * w;
        v[i] = w = w - dt * y;
        x[i] = y + dt * w;
    }
#else
    for (long i = 0; i < n; i++) // HERE
        v[i] += dt * f[i];       // HERE
    for (long i = 0; i < n; i++) // HERE
        x[i] += dt * v[i];       // HERE
    for (long i = 0; i < n; i++) // HERE
        v[i] -= dt * x[i];       // HERE
    for (long i = 0; i < n; i++) // HERE
        x[i] += dt * v[i];       // HERE
#endif
}

int main(void)
{
    long n = 10000000;
    double *x = malloc(n * 8), *v = malloc(n * 8), *f = malloc(n * 8);
    for (long i = 0; i < n; i++)
        x[i] = v[i] = f[i] = i % 7;
    for (int s = 0; s < STEPS; s++)
        step(n, x, v, f, 1e-3);
    printf("%.6g\n", x[99]);
}
