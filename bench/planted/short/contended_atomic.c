// Every iteration adds to one shared double atomically.
// build: gcc -O2 -fopenmp
// kinds: contention
#include "../case.h"

enum {
    N = 100000000
};

KERNEL double integrate(void)
{
    double sum = 0, h = 1.0 / N;
#ifdef FIXED
#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (int i = 0; i < N; i++)
        sum += (i * h) * (i * h) * h;
#else
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < N; i++) {
#pragma omp atomic // HERE
        sum += (i * h) * (i * h) * h; // HERE
    }
#endif
    return sum;
}

int main(void)
{
    printf("%.6g\n", integrate());
}
