// Tuned: a chaotic map is serial by nature, and already two operations a step.
// build: gcc -O3 -march=native
// kinds: none
#include "../case.h"

KERNEL double orbit(double x, long n)
{
    for (long i = 0; i < n; i++)
        x = 1.0 - 1.9 * x * x;
    return x;
}

int main(void)
{
    printf("%d\n", orbit(0.3, 400000000) < 2);
}
