// Each kind of operation once, on four PEs, checking what comes through the wrappers.
#include <assert.h>
#include <shmem.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static long lock, flag, counter, barrier_sync[SHMEM_BARRIER_SYNC_SIZE];
static long syncs[5][SHMEM_SYNC_SIZE];
static long from[64], to[64], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 8];
static long double wide;
static float single;
static unsigned bits;

static void transfers(int me, int next, int previous)
{
    long local[8];
    shmem_ctx_t context;
    shmem_long_put(to, from, 10, next); // put
    shmem_putmem_nbi(to + 10, from, 24, next);
    shmem_iput32(to + 20, from, 2, 1, 5, next);
    shmem_longdouble_p(&wide, 1.5L, next);
    shmem_quiet();
    shmem_get64(local, from, 7, previous); // get
    assert(local[0] == 100 * previous);
    assert(shmem_longdouble_g(&wide, next) == 1.5L);
    assert(shmem_ctx_create(0, &context) == 0);
    shmem_ctx_float_p(context, &single, (float)me, next);
    shmem_ctx_quiet(context);
    assert(shmem_ctx_float_g(context, &single, next) == (float)me);
    shmem_ctx_destroy(context);
}

static void atomics(int next)
{
    assert(shmem_long_atomic_compare_swap(&counter, 0, 5, next) == 0);
    assert(shmem_long_atomic_fetch_add(&counter, 2, next) == 5);
    assert(shmem_long_finc(&counter, next) == 7);
    shmem_uint_atomic_or(&bits, 4, next);
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
    shmem_long_atomic_set(&flag, 1, next);
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
}

static void collectives(int me)
{
    shmem_barrier_all();
    shmem_long_sum_to_all(to, from, 3, 0, 0, 4, work, syncs[0]);
    assert(to[0] == 600);
    shmem_barrier_all();
    shmem_alltoall64(to, from, 2, 0, 0, 4, syncs[1]);
    shmem_barrier_all();
    shmem_collect64(to, from, (size_t)me + 1, 0, 0, 4, syncs[2]);
    shmem_barrier_all();
    if (me % 2) {
        shmem_broadcast64(to, from, 6, 1, 1, 1, 2, syncs[3]);
        assert(me == 3 || to[0] == 300);
        shmem_barrier(1, 1, 2, barrier_sync);
    }
}

int main(void)
{
    for (size_t i = 0; i < sizeof syncs / sizeof(long); i++)
        syncs[i / SHMEM_SYNC_SIZE][i % SHMEM_SYNC_SIZE] = SHMEM_SYNC_VALUE;
    for (int i = 0; i < SHMEM_BARRIER_SYNC_SIZE; i++)
        barrier_sync[i] = SHMEM_SYNC_VALUE;
    shmem_init();
    int me = shmem_my_pe();
    from[0] = 100 * me;
    shmem_free(shmem_malloc(1000));
    shmem_barrier_all();
    transfers(me, (me + 1) % 4, (me + 3) % 4);
    atomics((me + 1) % 4);
    collectives(me);
    shmem_sync_all();
    if (me == 2)
        usleep(400000);
    shmem_barrier_all(); // late
    shmem_finalize();
    return 0;
}
