// A fixed amount of work, in threads that wait for each other. SWEEPS=101 plants 1% more.
#include <stdio.h>

#ifndef SWEEPS
#define SWEEPS 100
#endif

enum {
    SIZE = 40000
};

static double field[2][SIZE];

__attribute__((noinline)) static double smooth(const double *from, int i)
{
    return 0.25 * (from[i - 1] + from[i + 1]) + 0.5 * from[i];
}

int main(void)
{
    field[0][SIZE / 2] = 1;
#pragma omp parallel
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        // A barrier in each sweep would take a time slice on a busy machine.
#pragma omp for schedule(static) nowait
        for (int i = 1; i < SIZE - 1; i++)
            field[1][i] += smooth(field[0], i);
        if (sweep % 25 == 0) {
#pragma omp barrier
        }
    }
    printf("%g\n", field[1][SIZE / 2]);
    return 0;
}
