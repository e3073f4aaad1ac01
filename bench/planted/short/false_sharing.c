// Two threads keep their private histograms in one cache line. It needs two free cores.
// build: gcc -O2 -fopenmp
// kinds: false_sharing
#include <omp.h>

#include "../case.h"

enum {
    N = 4096,
    STEPS = 100000
};

#ifdef FIXED
struct bins {
    _Alignas(128) int count[8];
};
#else
struct bins {
    int count[8];
};
#endif
static _Alignas(128) struct bins bins[2];
static unsigned char kind[N];

KERNEL void count_kinds(struct bins *mine)
{
    for (int i = 0; i < N; i++)
        mine->count[kind[i]]++; // HERE
}

int main(void)
{
    for (int i = 0; i < N; i++)
        kind[i] = rand() % 8;
#pragma omp parallel num_threads(2) proc_bind(spread)
    for (int s = 0; s < STEPS; s++)
        count_kinds(&bins[omp_get_thread_num()]);
    printf("%d\n", bins[0].count[0] + bins[1].count[0]);
}
