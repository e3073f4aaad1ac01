// Rank 1 is late for a second barrier, and then goes on or ends as the argument says. Each rank
// prints how long each barrier took by its own clock.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int turn = 0; turn < 2; turn++) {
        if (turn && rank == 1) {
            usleep(300000);
            if (strcmp(argv[1], "abort") == 0)
                MPI_Abort(MPI_COMM_WORLD, 7);
            if (strcmp(argv[1], "kill") == 0)
                raise(SIGKILL);
            if (strcmp(argv[1], "return") == 0)
                return 0;
        }
        double began = MPI_Wtime();
        MPI_Barrier(MPI_COMM_WORLD);
        printf("%d %.6f\n", rank, MPI_Wtime() - began);
    }
    return MPI_Finalize();
}
