// A cut-off test that is a coin toss.
// build: gcc -O2
// kinds: branch_misprediction
#include "../case.h"

enum {
    N = 1 << 18,
    STEPS = 800
};

float r[N], kept[N];

KERNEL int select_near(float cutoff)
{
    int n = 0;
    for (int i = 0; i < N; i++) {
        float d = r[i] * r[i];
#ifdef FIXED
        kept[n] = d;
        n += d < cutoff;
#else
        if (d < cutoff) // HERE
            kept[n++] = d;
#endif
    }
    return n;
}

int main(void)
{
    for (int i = 0; i < N; i++)
        r[i] = rand() / (float)RAND_MAX;
    long n = 0;
    for (int s = 0; s < STEPS; s++)
        n += select_near(0.25F);
    printf("%ld\n", n);
}
