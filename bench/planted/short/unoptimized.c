// Nothing is wrong but the flags.
// build: gcc -O0
// fix: -O2
// kinds: unoptimized
#include "../case.h"

enum {
    N = 64,
    STEPS = 100000
};

static double u[N][N], v[N][N];

KERNEL void sweep(double (*restrict to)[N], double (*restrict at)[N])
{
    for (int i = 1; i < N - 1; i++)
        for (int j = 1; j < N - 1; j++)
            to[i][j] = 0.25 * (at[i - 1][j] + at[i + 1][j] + at[i][j - 1] + at[i][j + 1]); // HERE
}

int main(void)
{
    for (int i = 0; i < N; i++)
        u[0][i] = v[0][i] = 1;
    for (int s = 0; s < STEPS / 2; s++) {
        sweep(v, u);
        sweep(u, v);
    }
    printf("%.6g\n", u[9][9]);
}
