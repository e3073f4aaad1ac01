// OpenBLAS's second thread waits for a call while the first computes by itself. Prints the FLOPs of
// that work, and the CPU seconds of the second thread.
#include <cblas.h>
#include <stdio.h>

#include "late.h"

int main(void)
{
    openblas_set_num_threads(2);
    long flops = compute_for(0.5);
    double others = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
    printf("%ld %f\n", flops, others);
    return 0;
}
