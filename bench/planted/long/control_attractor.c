// Tuned: one orbit of a chaotic map is serial by nature, and each step is one fused operation.
// build: clang -O3 -march=native -ffp-contract=fast
// kinds: none
#include "../innocent.h"

enum {
    ITERATES = 1000000,
    STEPS = 930
};

struct orbit {
    double x, before;
};

// Henon's map. The second product does not wait for the step before.
KERNEL struct orbit follow(struct orbit orbit, double a, double b)
{
    for (int i = 0; i < ITERATES; i++) {
        double next = (a + b * orbit.before) - orbit.x * orbit.x;
        orbit = (struct orbit){next, orbit.x};
    }
    return orbit;
}

int main(void)
{
    struct orbit orbit = {0.1, 0.1};
    int bounded = 0;
    for (int step = 0; step < STEPS; step++) {
        orbit = follow(orbit, 1.4, 0.3);
        bounded += fabs(orbit.x) < 2;
    }
    printf("%d %u\n", bounded, sort_batches(290));
}
