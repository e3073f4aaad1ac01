// Transforms of awkward sizes by FFTW, printed to the last bit.
#include <fftw3.h>

int main(void)
{
    const int sizes[] = {64, 360, 1009, 65536};
    for (int i = 0; i < 4; i++) {
        int n = sizes[i];
        fftw_complex *data = fftw_alloc_complex(n);
        fftw_plan plan = fftw_plan_dft_1d(n, data, data, FFTW_FORWARD, FFTW_ESTIMATE);
        for (int k = 0; k < n; k++) {
            data[k][0] = k % 7;
            data[k][1] = 1.0 / (k + 1);
        }
        fftw_execute(plan);
        for (int k = 0; k < n; k += n / 50)
            printf("%a %a\n", data[k][0], data[k][1]);
        fftw_destroy_plan(plan);
        fftw_free(data);
    }
    return 0;
}
