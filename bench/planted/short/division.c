// A division by a value that does not change in the loop.
// build: gcc -O2
// kinds: division
#include "../case.h"

enum {
    N = 1024,
    STEPS = 1200000
};

static double x[N], y[N + 8];

KERNEL void normalise(double norm)
{
#ifdef FIXED
    double inverse = 1 / norm;
    for (int i = 0; i < N; i++)
        y[i] = x[i] * inverse;
#else
    for (int i = 0; i < N; i++)
        y[i] = x[i] / norm; // HERE
#endif
}

int main(void)
{
    for (int i = 0; i < N; i++)
        x[i] = i + 1;
    for (int s = 0; s < STEPS; s++)
        normalise(3.0 + s);
    printf("%.6g\n", y[99]);
}
