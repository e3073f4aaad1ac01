// Rows are 4096 bytes apart, so a column falls into one cache set. The fix only pads.
// build: gcc -O2
// kinds: cache_conflict
#include "../case.h"

enum {
    N = 256,
    STEPS = 9000
};

#ifdef FIXED
enum {
    LD = 512 + 8
};
#else
enum {
    LD = 512
};
#endif
static double a[N][LD], b[N][LD];

KERNEL void symmetrise(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            b[i][j] = 0.5 * (a[i][j] + a[j][i]); // HERE
}

int main(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            a[i][j] = i - 2 * j;
    for (int s = 0; s < STEPS; s++)
        symmetrise();
    printf("%.6g\n", b[7][9]);
}
