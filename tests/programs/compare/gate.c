// A fixed amount of work, in threads that wait for each other. SWEEPS=101 plants 1% more.
#include <stdio.h>
#include <unistd.h>

#include <fathom.h>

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
    fathom_begin("all");
#pragma omp parallel
    {
        fathom_begin("sweeps");
        for (int sweep = 0; sweep < SWEEPS; sweep++) {
#pragma omp for schedule(static) nowait
            for (int i = 1; i < SIZE - 1; i++)
                field[1][i] += smooth(field[0], i);
        }
        fathom_end("sweeps");
#pragma omp master
        usleep(10000 + getpid() % 7 * 3000); // the others spin for a time that varies
#pragma omp barrier
    }
    fathom_end("all");
    printf("%g\n", field[1][SIZE / 2]);
    return 0;
}
