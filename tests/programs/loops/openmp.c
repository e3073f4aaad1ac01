// OpenMP's loops, with trip counts that follow from the arguments: ROUNDS, ROWS and COLUMNS.
#include <stdlib.h>

static double grid[64][4096];
static _Thread_local volatile long sink;

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int rounds = (int)strtol(argv[1], NULL, 10), rows = (int)strtol(argv[2], NULL, 10);
    int columns = (int)strtol(argv[3], NULL, 10);
    for (int round = 0; round < rounds; round++) { // rounds
#pragma omp parallel for schedule(static)
        for (int i = 0; i < rows; i++) {        // static rows
            for (int j = 0; j < columns; j++) { // static columns
                grid[i][j] = 0.5 * grid[i][j] + 1;
                sink = j;
            }
        }
    }
#pragma omp parallel
    {
        sink = 0;
#pragma omp for schedule(dynamic, 10)
        for (int j = 0; j < columns; j++) // dynamic
            sink = j;
    }
    return grid[0][0] < 0;
}
