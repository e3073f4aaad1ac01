// A square root may have to set errno, which keeps a loop of much arithmetic scalar.
// build: gcc -O3 -march=native
// fix: -fno-math-errno
// kinds: scalar_loop
#include "../innocent.h"

enum {
    RAYS = 1024,
    STEPS = 370000
};

struct rays {
    float x[RAYS], y[RAYS], bent_x[RAYS], bent_y[RAYS];
};

// Radial and tangential distortion, as a camera's calibration has them.
KERNEL void distort(struct rays *rays, float k, float p)
{
    for (int i = 0; i < RAYS; i++) {                                                 // HERE
        float x = rays->x[i], y = rays->y[i], r2 = x * x + y * y;                    // HERE
        float even = 1 + r2 * (k + r2 * (0.02F + r2 * (0.003F + r2 * 0.0004F)));     // HERE
        float odd = sqrtf(r2) * (0.01F + r2 * (0.002F + r2 * (3e-4F + r2 * 4e-5F))); // HERE
        rays->bent_x[i] = x * (even + odd) + p * (2 * x * y + r2 + 2 * x * x);       // HERE
        rays->bent_y[i] = y * (even + odd) + p * (2 * x * y + r2 + 2 * y * y);       // HERE
    }
}

int main(void)
{
    static _Alignas(64) struct rays rays;
    for (int i = 0; i < RAYS; i++) {
        rays.x[i] = noise(i);
        rays.y[i] = noise(i + RAYS);
    }
    double error = 0;
    for (int step = 0; step < STEPS; step++) {
        distort(&rays, 0.1F + 1e-7F * step, 0.01F);
        error += rays.bent_x[step % RAYS] + rays.bent_y[step % RAYS];
    }
    printf("%.6g %.6g\n", error, oscillate(260));
}
