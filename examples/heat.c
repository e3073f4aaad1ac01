// Heat spreading through a plate, by Jacobi iteration: a program with two hot loops.
#include <math.h>
#include <stdio.h>

enum {
    SIZE = 512,
    STEPS = 4000,
    STEPS_PER_CHECK = 4
};

typedef double plate[SIZE][SIZE];

// Four FLOPs for each inner point.
static void relax(plate to, plate from)
{
    for (int i = 1; i < SIZE - 1; i++)
        for (int j = 1; j < SIZE - 1; j++)
            to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

// Another four, one of them a division.
static double relative_change(plate new, plate old)
{
    double sum = 0;
    for (int i = 1; i < SIZE - 1; i++)
        for (int j = 1; j < SIZE - 1; j++)
            sum += fabs(new[i][j] - old[i][j]) / (old[i][j] + 1);
    return sum;
}

int main(void)
{
    static plate plates[2];
    for (int i = 0; i < SIZE; i++)
        for (int j = 0; j < SIZE; j++)
            plates[0][i][j] = plates[1][i][j] = i == 0 ? 100 : 20;

    int step = 0;
    double change = INFINITY;
    while (step < STEPS && change > 1e-3) {
        step++;
        relax(plates[step % 2], plates[1 - step % 2]);
        if (step % STEPS_PER_CHECK == 0)
            change = relative_change(plates[step % 2], plates[1 - step % 2]);
    }
    printf("change after %d steps: %.4f\n", step, change);
    return 0;
}
