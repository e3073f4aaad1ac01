// The program of the profile in tests/compatibility: two ranks, of which the first is late.
#include <fathom.h>
#include <mpi.h>

enum {
    STEPS = 4,
    CELLS = 1000,
    SWEEPS = 20000,
};

static double cells[CELLS], halo[CELLS];

// Two FLOPs for each cell and sweep.
static __attribute__((noinline)) void relax(int sweeps)
{
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int i = 1; i < CELLS; i++)
            cells[i] = 0.5 * cells[i - 1] + 1;
}

int main(void)
{
    MPI_Init(NULL, NULL);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < STEPS; step++) {
        fathom_begin("relax");
        relax(rank == 0 ? 3 * SWEEPS : SWEEPS);
        fathom_end("relax");
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0)
            MPI_Send(cells, CELLS, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(halo, CELLS, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    fathom_end("never begun");
    MPI_Finalize();
}
