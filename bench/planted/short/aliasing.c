// Too many pointers may overlap for the compiler to vectorise.
// build: gcc -O3 -march=native
// kinds: scalar_loop
#include "../case.h"

enum {
    N = 512,
    STEPS = 600000
};

#ifdef FIXED
#define ONLY restrict
#else
#define ONLY
#endif

KERNEL void push(int n, float *ONLY x, float *ONLY y, float *ONLY z, float *ONLY u, float *ONLY v,
                 float *ONLY w, const float *ONLY dt)
{
    for (int i = 0; i < n; i++) { // HERE
        x[i] += *dt * u[i];       // HERE
        y[i] += *dt * v[i];       // HERE
        z[i] += *dt * w[i];       // HERE
        u[i] -= *dt * x[i];       // HERE
        v[i] -= *dt * y[i];       // HERE
        w[i] -= *dt * z[i];       // HERE
    }
}

int main(void)
{
    static _Alignas(64) float a[6][N + 16];
    float dt = 1e-3F;
    for (int k = 0; k < 6; k++)
        for (int i = 0; i < N; i++)
            a[k][i] = k + i + 1;
    for (int s = 0; s < STEPS; s++)
        push(N, a[0], a[1], a[2], a[3], a[4], a[5], &dt);
    printf("%.4g\n", a[0][9]);
}
