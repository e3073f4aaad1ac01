// libhpm in an MPI program that terminates it before MPI_Finalize.
#include <libhpm.h>
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hpmInit(rank, argv[0]);
    for (int call = 0; call <= rank; call++) {
        hpmStart(1, "work");
        hpmStop(1);
    }
    hpmTerminate(rank);
    return MPI_Finalize();
}
