// Usage: mpi_halo TURNS
// Each turn is four calls. The ranks meet only once in a batch, so that they can share a CPU.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BATCH = 50
};

int main(int argc, char **argv)
{
    int rank, size, out[BATCH] = {0}, in[BATCH];
    MPI_Request sends[BATCH], receives[BATCH];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left -= BATCH) {
        for (int i = 0; i < BATCH; i++) {
            MPI_Irecv(&in[i], 1, MPI_INT, (rank + size - 1) % size, i, MPI_COMM_WORLD,
                      &receives[i]);
            MPI_Isend(&out[i], 1, MPI_INT, (rank + 1) % size, i, MPI_COMM_WORLD, &sends[i]);
        }
        for (int i = 0; i < BATCH; i++) {
            MPI_Wait(&receives[i], MPI_STATUS_IGNORE);
            MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("result 0\n");
    return MPI_Finalize();
}
