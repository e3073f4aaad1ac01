// ranks N [ENDING [RANK]]: each thread of rank r makes (r + 1) * N additions in `add`. Then RANK
// ends the job in the way named: abort, kill, or without finalize by exit (status 0) or fail (3).
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef MARKED
#include <fathom.h>
#else
#define fathom_begin(label)
#define fathom_end(label)
#endif

__attribute__((noinline)) static void add(long count)
{
    volatile float sum = 0;
    fathom_begin("add");
    for (long i = 0; i < count; i++)
        sum += 1;
    fathom_end("add");
}

int main(int argc, char **argv)
{
    int rank, level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel
    add((rank + 1) * atol(argv[1]));
    MPI_Barrier(MPI_COMM_WORLD);

    const char *ending = argc > 2 && (argc == 3 || rank == atoi(argv[3])) ? argv[2] : "";
    if (strcmp(ending, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (strcmp(ending, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(ending, "exit") == 0)
        return 0;
    if (strcmp(ending, "fail") == 0)
        return 3;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        puts("done");
    MPI_Finalize();
    return 0;
}
