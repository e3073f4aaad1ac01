// Delays among two OpenMP threads. Thread 1 causes them.
#include <omp.h>

#include "planted.h"

static omp_lock_t lock, other;
static int holds;

static void contend(int late)
{
    if (late) {
        omp_set_lock(&lock); // taken
        __atomic_store_n(&holds, 1, __ATOMIC_RELEASE);
        ARRIVE("lock", 1, omp_unset_lock(&lock));
        return;
    }
    while (!__atomic_load_n(&holds, __ATOMIC_ACQUIRE))
        nap(1);
    omp_set_lock(&other);
    ARRIVE("lock", 0, omp_set_lock(&lock));
    omp_unset_lock(&lock);
    omp_unset_lock(&other);
}

int main(void)
{
    omp_init_lock(&lock);
    omp_init_lock(&other);
#pragma omp parallel num_threads(2)
    {
        int late = omp_get_thread_num();
        ARRIVE("barrier", late, _Pragma("omp barrier"));
        contend(late);
    }
    double came[2];
#pragma omp parallel num_threads(2) // ends late
    {
        int late = omp_get_thread_num();
        nap(late ? DELAY_MS : 0);
        came[late] = now();
    }
    for (int late = 0; late < 2; late++)
        tell("end", late, 0, came[late], came[late]);
}
