// The bucket sort of sort_mpi.c in OpenSHMEM. Here the ranks wait for the late ones in an
// allocation, since that is collective.
//
//   oshcc -O2 -g sort_shmem.c -o sort_shmem
//   fathom run --counters=off oshrun -n 32 --oversubscribe ./sort_shmem
#include <shmem.h>

#include "keys.h"

static int fetch_bucket(int *bucket, const int *grouped, const int *starts, int rank, int ranks)
{
    int count = 0;
    for (int peer = 0; peer < ranks; peer++) {
        int bounds[2];
        shmem_int_get(bounds, starts + rank, 2, peer);
        shmem_int_get(bucket + count, grouped + bounds[0], bounds[1] - bounds[0], peer);
        count += bounds[1] - bounds[0];
    }
    return count;
}

static long sum_over_ranks(long value, int ranks)
{
    long *shared = shmem_malloc(sizeof *shared), sum = 0;
    *shared = value;
    shmem_barrier_all();
    for (int peer = 0; peer < ranks; peer++)
        sum += shmem_long_g(shared, peer);
    shmem_free(shared);
    return sum;
}

int main(int argc, char **argv)
{
    shmem_init();
    int rank = shmem_my_pe(), ranks = shmem_n_pes();
    int *grouped = shmem_malloc((KEYS + ranks + 1) * sizeof *grouped), *starts = grouped + KEYS;
    static int keys[KEYS];
    int *bucket = malloc((size_t)KEYS * ranks * sizeof *bucket);

    long placed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        make_keys(keys, round * ranks + rank, wants_balance(argc, argv));
        group_keys(keys, grouped, starts, ranks);
        shmem_barrier_all();
        int count = fetch_bucket(bucket, grouped, starts, rank, ranks);
        placed += sum_over_ranks(sort_bucket(bucket, count, rank, ranks), ranks);
    }

    free(bucket);
    shmem_free(grouped);
    shmem_finalize();
    return conclude(placed, rank, ranks);
}
