// Starts and ends MPI, and prints the CPU seconds that the rank has taken.
#include <mpi.h>
#include <stdio.h>
#include <time.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Finalize();
    printf("result %.6f\n", (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
