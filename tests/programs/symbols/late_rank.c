// Prints the FLOPs of the work, and the CPU seconds that the other rank spent waiting for it.
#include <mpi.h>
#include <stdio.h>

#include "late.h"

int main(int argc, char **argv)
{
    int rank;
    long flops = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    if (rank == 0) {
        flops = compute_for(0.25);
        MPI_Send(&flops, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
        flops += compute_for(0.25);
    } else {
        MPI_Recv(&flops, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Bcast(&flops, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    if (rank == 1)
        printf("%ld %f\n", flops, cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - start);
    MPI_Finalize();
    return 0;
}
