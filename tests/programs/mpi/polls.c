// Polls very often on one line and seldom on another, and prints how long that took.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Request request = MPI_REQUEST_NULL;
    int flag, value = 0, received;
    double start = MPI_Wtime();
    for (int i = 0; i < 100000; i++) {
        // Every ten thousandth poll has a message to complete.
        if (i % 10000 == 9999) {
            MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
            MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
        }
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        if (i % 1000 == 0)
            MPI_Iprobe(0, 1, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
    }
    printf("%.9f\n", MPI_Wtime() - start);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
