// Functions with known FLOPs on known lines. Tests find a line by its tag.
#include <emmintrin.h>
#include <stdio.h>

enum {
    LENGTH = 1000,
    PASSES = 50
};

double a[LENGTH], b[LENGTH];
volatile double factor = 1.5;

static inline __attribute__((always_inline)) double cube(double x)
{
    return x * x * x; // @cube
}

static inline __attribute__((always_inline)) double shifted_cube(double x)
{
    double cubed = cube(x); // @cube_call
    return cubed + factor;  // @shift
}

__attribute__((noinline)) void exported(void)
{
    for (int i = 0; i < LENGTH; i++)
        a[i] = shifted_cube(b[i]); // @shift_call
}

// These two lie right behind an exported function, and have no symbol once stripped.
static __attribute__((noinline)) void divide(int count)
{
    for (int i = 0; i < count; i++)
        a[i] /= factor; // @divide
}

static __attribute__((noinline)) void nested(void)
{
    for (int row = 0; row < 10; row++) {
        for (int i = 0; i < LENGTH; i += 2)
            _mm_storeu_pd(&a[i], _mm_add_pd(_mm_loadu_pd(&a[i]), _mm_loadu_pd(&b[i]))); // @packed
        b[row] *= factor;                                                               // @outer
    }
}

void kernels(void)
{
    for (int pass = 0; pass < PASSES; pass++) {
        exported();
        divide(LENGTH);
        nested();
    }
}

#ifndef LIBRARY
int main(void)
{
    kernels();
    return puts("done") < 0;
}
#endif
