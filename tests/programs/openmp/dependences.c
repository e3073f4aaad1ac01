// Waits for dependences: one in a task that runs during another, and one that takes a known time.
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

enum {
    DELAY_US = 100000
};

static int outer, inner, started, released, asking, slow;

static void wait_for(int *flag)
{
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
        usleep(100);
}

int main(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp task depend(out : outer)
        {
#pragma omp task depend(out : inner)
            inner = 1;
#pragma omp taskwait depend(in : inner) // inner
            outer = inner + 1;
        }
#pragma omp taskwait depend(in : outer) // outer
        __atomic_store_n(&released, 1, __ATOMIC_RELEASE);

#pragma omp task depend(out : slow)
        {
            __atomic_store_n(&started, 1, __ATOMIC_RELEASE);
            wait_for(&asking);
            usleep(DELAY_US);
            slow = 1;
        }
        wait_for(&started);
        __atomic_store_n(&asking, 1, __ATOMIC_RELEASE);
#pragma omp taskwait depend(in : slow) // slow
        printf("%d %d\n", outer, slow);
    } else {
        wait_for(&released);
    }
}
