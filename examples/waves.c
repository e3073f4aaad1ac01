// Waves on a pond, by finite differences: the program of `make demo` and the tutorial. It has one
// flaw, which no compiler flag mends.
#include <stdio.h>
#include <stdlib.h>

enum {
    USUAL_SIZE = 2000,
    STEPS = 40
};

// Each point is drawn towards the mean height of its neighbours.
static void accelerate(long n, double v[n][n], double u[n][n])
{
    for (long x = 1; x < n - 1; x++)
        for (long y = 1; y < n - 1; y++)
            v[y][x] += (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]) / 4 - u[y][x];
}

static void move(long n, double u[n][n], double v[n][n])
{
    for (long y = 0; y < n; y++)
        for (long x = 0; x < n; x++)
            u[y][x] += v[y][x];
}

int main(int argc, char **argv)
{
    long n = argc > 1 ? strtol(argv[1], NULL, 10) : USUAL_SIZE;
    if (n < 1)
        abort();
    double(*u)[n] = calloc(n, sizeof *u); // the heights
    double(*v)[n] = calloc(n, sizeof *v); // and their speeds
    if (!u || !v)
        abort();
    for (long y = 0; y < n; y++)
        for (long x = 0; x < n; x++)
            u[y][x] = (double)(x * y % 101);

    for (int step = 0; step < STEPS; step++) {
        accelerate(n, v, u);
        move(n, u, v);
    }
    printf("height in the middle after %d steps: %.6f\n", STEPS, u[n / 2][n / 2]);
    free(u);
    free(v);
    return 0;
}
