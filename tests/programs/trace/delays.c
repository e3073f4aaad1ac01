// One delay of each kind that MPI has, among three ranks or more. The last rank causes them.
#include <mpi.h>

#include "planted.h"

static int rank, last, word;
static MPI_Comm world;

static void late_senders(void)
{
    MPI_Request request;
    if (rank == 0)
        ARRIVE("recv", 0, MPI_Recv(&word, 1, MPI_INT, last, 1, world, MPI_STATUS_IGNORE));
    if (rank == last)
        ARRIVE("recv", 1, MPI_Send(&word, 1, MPI_INT, 0, 1, world));
    MPI_Barrier(world);
    if (rank == 0) {
        MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &request);
        ARRIVE("wait", 0, MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    if (rank == last)
        ARRIVE("wait", 1, MPI_Send(&word, 1, MPI_INT, 0, 2, world));
    MPI_Barrier(world);
    if (rank == 0) {
        ARRIVE("probe", 0, MPI_Probe(last, 3, world, MPI_STATUS_IGNORE));
        MPI_Recv(&word, 1, MPI_INT, last, 3, world, MPI_STATUS_IGNORE);
    }
    if (rank == last)
        ARRIVE("probe", 1, MPI_Send(&word, 1, MPI_INT, 0, 3, world));
    MPI_Barrier(world);
}

static void late_receivers(void)
{
    MPI_Request request;
    if (rank == 0)
        ARRIVE("ssend", 0, MPI_Ssend(&word, 1, MPI_INT, last, 4, world));
    if (rank == last)
        ARRIVE("ssend", 1, MPI_Recv(&word, 1, MPI_INT, 0, 4, world, MPI_STATUS_IGNORE));
    MPI_Barrier(world);
    if (rank == 0) {
        MPI_Issend(&word, 1, MPI_INT, last, 5, world, &request);
        ARRIVE("issend", 0, MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    if (rank == last) {
        ARRIVE("issend", 1, MPI_Irecv(&word, 1, MPI_INT, 0, 5, world, &request));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(world);
}

static void late_members(void)
{
    MPI_Request request;
    MPI_Comm ends;
    int sum;
    ARRIVE("barrier", rank == last, MPI_Barrier(world));
    ARRIVE("allreduce", rank == last, MPI_Allreduce(&word, &sum, 1, MPI_INT, MPI_SUM, world));
    MPI_Comm_split(world, rank == 0 || rank == last, -rank, &ends);
    if (rank == last) {
        ARRIVE("ibcast", 1, MPI_Ibcast(&word, 1, MPI_INT, 0, ends, &request));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 0) {
        MPI_Ibcast(&word, 1, MPI_INT, 0, ends, &request);
        ARRIVE("ibcast", 0, MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    MPI_Comm_free(&ends);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &last);
    last--;
    for (int i = 0; i < 8; i++)
        MPI_Barrier(world);
    late_senders();
    late_receivers();
    late_members();
    MPI_Finalize();
}
