// Waves on a pond, by finite differences: the program of `make demo` and the tutorial. It has one
// flaw, which no compiler flag mends.
#include <stdio.h>
#include <stdlib.h>

enum {
    SIZE = 2000,
    STEPS = 60
};

typedef double row[SIZE];

// Turns the heights of the step before `u` into those of the step after it.
static void advance(row *old, row *u)
{
    for (int x = 1; x < SIZE - 1; x++)
        for (int y = 1; y < SIZE - 1; y++)
            old[y][x] = (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]) / 2 - old[y][x];
}

int main(void)
{
    row *ponds[2] = {calloc(SIZE, sizeof(row)), calloc(SIZE, sizeof(row))};
    if (!ponds[0] || !ponds[1])
        abort();
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++)
            ponds[0][y][x] = ponds[1][y][x] = x * y % 101;

    for (int step = 0; step < STEPS; step++)
        advance(ponds[step % 2], ponds[1 - step % 2]);
    printf("height in the middle after %d steps: %.6f\n", STEPS, ponds[1][SIZE / 2][SIZE / 2]);
    free(ponds[0]);
    free(ponds[1]);
    return 0;
}
