// A row-major matrix is updated column by column.
// build: gcc -O2
// kinds: strided_access
#include "../case.h"

enum {
    N = 3000,
    STEPS = 28
};

KERNEL void damp(double (*restrict u)[N], double (*restrict f)[N])
{
#ifdef FIXED
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            u[i][j] = 0.5 * u[i][j] + f[i][j];
#else
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++)
            u[i][j] = 0.5 * u[i][j] + f[i][j]; // HERE
#endif
}

int main(void)
{
    double(*u)[N] = malloc(sizeof(double[N][N])), (*f)[N] = malloc(sizeof(double[N][N]));
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            u[i][j] = f[i][j] = i + j;
    for (int s = 0; s < STEPS; s++)
        damp(u, f);
    printf("%.6g\n", u[7][9]);
}
