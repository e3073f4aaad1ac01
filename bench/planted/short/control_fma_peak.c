// Tuned: a register-blocked product in L1, near the peak.
// build: gcc -O3 -march=native -mprefer-vector-width=512
// kinds: none
#include "../case.h"

typedef double vec __attribute__((vector_size(64)));
enum {
    K = 128,
    STEPS = 1500000
};

static double a[K][6];
static vec b[K][4], c[6][4];

KERNEL void tile(void)
{
    vec t[6][4] = {0};
    for (int k = 0; k < K; k++)
        for (int i = 0; i < 6; i++)
            for (int j = 0; j < 4; j++)
                t[i][j] += a[k][i] * b[k][j];
    for (int i = 0; i < 6; i++)
        for (int j = 0; j < 4; j++)
            c[i][j] += t[i][j];
}

int main(void)
{
    for (int k = 0; k < K; k++) {
        for (int i = 0; i < 6; i++)
            a[k][i] = k + i;
        for (int j = 0; j < 4; j++)
            b[k][j] += j + 0.5;
    }
    for (int s = 0; s < STEPS; s++)
        tile();
    printf("%.6g\n", c[1][1][1]);
}
