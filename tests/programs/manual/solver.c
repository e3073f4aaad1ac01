// Stands in for the reader's program in the manual's commands: serial, with OpenMP, or as a rank.
#include <stdlib.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif
#ifdef WITH_LIBHPM
#include <libhpm.h>
#endif
#ifdef WITH_PERFSUITE
#include <pshwpc.h>
#endif

static double solve(void)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
    for (int i = 1; i < 4000000; i++)
        sum += 1.0 / i;
    return sum;
}

int main(void)
{
#if defined WITH_MPI
    MPI_Init(NULL, NULL);
    double sum = solve();
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
#elif defined WITH_LIBHPM
    hpmInit(0, "jacobi");
    hpmStart(1, "solve");
    double sum = solve();
    hpmStop(1);
    hpmTerminate(0);
#elif defined WITH_PERFSUITE
    ps_hwpc_init();
    ps_hwpc_start();
    double sum = solve();
    ps_hwpc_stop("solver");
#else
    double sum = solve();
#endif
    return sum > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
