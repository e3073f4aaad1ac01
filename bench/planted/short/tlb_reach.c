// One line on each of 8,192 pages: the lines fit L2, the pages miss the TLB. The fix packs the same
// lines into few pages.
// build: gcc -O2
// kinds: tlb_misses irregular_access
#include "../case.h"

enum {
    CELLS = 8192,
    STEPS = 30000
};

#ifdef FIXED
enum {
    CELL = 64
};
#else
enum {
    CELL = 4096 + 64
};
#endif

KERNEL void advance(char *cells, const int *order)
{
    for (int i = 0; i < CELLS; i++)
        *(double *)(cells + (long)order[i] * CELL) += 1.5; // HERE
}

int main(void)
{
    char *cells = aligned_alloc(4096, (long)CELLS * CELL);
    memset(cells, 0, (long)CELLS * CELL);
    static int order[CELLS];
    for (int i = 0; i < CELLS; i++)
        order[i] = i * 7919 % CELLS;
    for (int s = 0; s < STEPS; s++)
        advance(cells, order);
    printf("%.6g\n", *(double *)cells);
}
