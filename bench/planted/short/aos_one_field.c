// One 8-byte field of a 128-byte particle is used.
// build: gcc -O2
// kinds: strided_access
#include "../case.h"

enum {
    N = 1 << 20,
    STEPS = 150
};

struct particle {
    double x[3], v[3], f[3], mass, charge, energy, spare[4];
};

#ifdef FIXED
KERNEL void cool(double *energy)
{
    for (int i = 0; i < N; i++)
        energy[i] *= 0.999;
}
#else
KERNEL void cool(struct particle *p)
{
    for (int i = 0; i < N; i++)
        p[i].energy *= 0.999; // HERE
}
#endif

int main(void)
{
    struct particle *p = malloc(N * sizeof *p);
    double *energy = malloc(N * sizeof *energy);
    for (int i = 0; i < N; i++)
        p[i].energy = energy[i] = i;
#ifdef FIXED
    for (int s = 0; s < STEPS; s++)
        cool(energy);
    printf("%.6g\n", energy[99]);
#else
    for (int s = 0; s < STEPS; s++)
        cool(p);
    printf("%.6g\n", p[99].energy);
#endif
}
