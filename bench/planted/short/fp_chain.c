// One accumulator: each addition waits for the one before.
// build: gcc -O2
// kinds: dependency_chain
#include "../case.h"

enum {
    N = 2048,
    STEPS = 600000
};

static double x[N], y[N];

KERNEL double dot(void)
{
#ifdef FIXED
    double s[8] = {0};
    for (int i = 0; i < N; i += 8)
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++)
            s[k] += x[i + k] * y[i + k];
    return s[0] + s[1] + s[2] + s[3] + s[4] + s[5] + s[6] + s[7];
#else
    double s = 0;
    for (int i = 0; i < N; i++)
        s += x[i] * y[i]; // HERE
    return s;
#endif
}

int main(void)
{
    for (int i = 0; i < N; i++)
        x[i] = y[i] = i % 3;
    double s = 0;
    for (int t = 0; t < STEPS; t++)
        s += dot();
    printf("%.6g\n", s);
}
