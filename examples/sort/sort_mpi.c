// A bucket sort with two flaws for fathom to find: the first and last ranks get too many keys
// (unless it is run with --balanced), and its all-to-all is written as gets.
//
//   mpicc -O2 -g sort_mpi.c -o sort_mpi
//   fathom run --counters=off mpirun -n 32 --oversubscribe ./sort_mpi
#include <mpi.h>

#include "keys.h"

// Each rank's window holds its grouped keys, and then where each bucket starts.
static int fetch_bucket(int *bucket, MPI_Win window, int rank, int ranks)
{
    int count = 0;
    for (int peer = 0; peer < ranks; peer++) {
        int bounds[2];
        MPI_Get(bounds, 2, MPI_INT, peer, KEYS + rank, 2, MPI_INT, window);
        MPI_Win_flush(peer, window);
        int length = bounds[1] - bounds[0];
        MPI_Get(bucket + count, length, MPI_INT, peer, bounds[0], length, MPI_INT, window);
        MPI_Win_flush(peer, window);
        count += length;
    }
    return count;
}

int main(int argc, char **argv)
{
    int rank, ranks, *shared;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    // MPICH 4.0 misplaces windows whose size is no multiple of 16 bytes.
    MPI_Aint size = (KEYS + 4 * ranks) * sizeof(int);
    MPI_Win_allocate(size, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    static int keys[KEYS];
    int *bucket = malloc((size_t)KEYS * ranks * sizeof *bucket);

    long placed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        make_keys(keys, round * ranks + rank, wants_balance(argc, argv));
        group_keys(keys, shared, shared + KEYS, ranks);
        MPI_Win_sync(window);
        MPI_Barrier(MPI_COMM_WORLD);
        int count = fetch_bucket(bucket, window, rank, ranks);
        long here = sort_bucket(bucket, count, rank, ranks), everywhere;
        MPI_Allreduce(&here, &everywhere, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        placed += everywhere;
    }

    free(bucket);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Finalize();
    return conclude(placed, rank, ranks);
}
