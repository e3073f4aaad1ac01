// Usage: fftw TRANSFORMS. Two-dimensional complex transforms, with a plan that needs no timing.
#include <fftw3.h>

#include "common.h"

enum {
    SIDE = 240
};

int main(int argc, char **argv)
{
    long transforms = number_argument(argc, argv, 1);
    fftw_complex *in = (fftw_complex *)filled_array(2 * SIDE * SIDE);
    fftw_complex *out = (fftw_complex *)filled_array(2 * SIDE * SIDE);
    fftw_plan plan = fftw_plan_dft_2d(SIDE, SIDE, in, out, FFTW_FORWARD, FFTW_ESTIMATE);
    for (long i = 0; i < transforms; i++)
        fftw_execute(plan);
    printf("%g\n", out[0][0]);
    return 0;
}
