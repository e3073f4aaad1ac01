// Two ranks are late for one barrier, each on a line of its own.
#include <mpi.h>
#include <unistd.h>

int main(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        usleep(1000000); // rank 1
    if (rank == 2)
        sleep(1);                // rank 2
    MPI_Barrier(MPI_COMM_WORLD); // all meet
    MPI_Finalize();
}
