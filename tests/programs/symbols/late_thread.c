// Prints the FLOPs of the work, and the CPU seconds that the other thread spent at the barrier.
#include <omp.h>
#include <stdio.h>

#include "late.h"

int main(void)
{
    long flops = 0;
    double waited = 0;
#pragma omp parallel num_threads(2)
    {
        double start = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
        if (omp_get_thread_num() == 0)
            flops = compute_for(0.5);
#pragma omp barrier
        if (omp_get_thread_num() == 1)
            waited = cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - start;
    }
    printf("%ld %f\n", flops, waited);
    return 0;
}
