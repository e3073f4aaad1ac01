// Delays among two PEs. PE 1 causes them.
#include <shmem.h>

#include "planted.h"

static long lock, word;

int main(void)
{
    shmem_init();
    int late = shmem_my_pe();
    shmem_long_p(&word, 1, !late);
    ARRIVE("barrier", late, shmem_barrier_all());
    if (late)
        shmem_set_lock(&lock); // taken
    shmem_barrier_all();
    if (late) {
        ARRIVE("lock", 1, shmem_clear_lock(&lock));
    } else {
        ARRIVE("lock", 0, shmem_set_lock(&lock));
        shmem_clear_lock(&lock);
    }
    shmem_finalize();
}
