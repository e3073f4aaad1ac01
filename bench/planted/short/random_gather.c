// A badly numbered mesh gathers from all over memory. The fix renumbers it.
// build: gcc -O2
// kinds: irregular_access
#include "../case.h"

enum {
    N = 1 << 23,
    STEPS = 20
};

KERNEL void gather(double *restrict y, const double *restrict x, const int *restrict neighbour)
{
    for (int i = 0; i < N; i++)
        y[i] += 0.25 * x[neighbour[i]]; // HERE
}

int main(void)
{
    double *x = malloc(N * sizeof *x), *y = malloc(N * sizeof *y);
    int *neighbour = malloc(N * sizeof *neighbour);
    unsigned long r = 1;
    for (int i = 0; i < N; i++) {
        r = r * 6364136223846793005UL + 1442695040888963407UL;
        x[i] = y[i] = 1;
#ifdef FIXED
        neighbour[i] = (i + (r >> 40) % 64) % N;
#else
        neighbour[i] = (r >> 33) % N;
#endif
    }
    for (int s = 0; s < STEPS; s++)
        gather(y, x, neighbour);
    printf("%.6g\n", y[99]);
}
