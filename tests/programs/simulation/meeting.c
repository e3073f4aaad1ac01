// Two threads that do the same short work between barriers.
// lint: -fopenmp
enum {
    MEETINGS = 3000,
    STEPS = 100000,
};

int main(void)
{
#pragma omp parallel num_threads(2)
    for (int meeting = 0; meeting < MEETINGS; meeting++) {
        for (volatile int step = 0; step < STEPS;)
            step = step + 1;
#pragma omp barrier
    }
    return 0;
}
