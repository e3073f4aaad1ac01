// Usage: meeting TURNS. Ranks or threads do equal work for about 100 µs, and then wait for each
// other.
#ifndef _OPENMP
#include <mpi.h>
#endif

#include "common.h"

enum {
    LENGTH = 1000,
    PASSES = 300,
};

__attribute__((noipa)) static void work(double *array)
{
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 0; i < LENGTH; i++)
            array[i] = 0.5 * array[i] + 1;
    }
}

static void take_turns(long turns)
{
    double *array = filled_array(LENGTH);
    while (turns--) {
        work(array);
#ifdef _OPENMP
#pragma omp barrier
#else
        MPI_Barrier(MPI_COMM_WORLD);
#endif
    }
    free(array);
}

int main(int argc, char **argv)
{
    long turns = number_argument(argc, argv, 1);
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
    take_turns(turns);
    return 0;
#else
    MPI_Init(&argc, &argv);
    take_turns(turns);
    return MPI_Finalize();
#endif
}
