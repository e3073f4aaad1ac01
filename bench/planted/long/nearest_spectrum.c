// A distance is summed in one accumulator, which strict arithmetic keeps in order.
// build: clang -O3 -march=native
// kinds: dependency_chain
#include "../innocent.h"

enum {
    BANDS = 2048,
    KNOWN = 24,
    STEPS = 19000
};

static float library[KNOWN][BANDS], observed[BANDS];

static float distance(const float *a, const float *b)
{
#ifdef FIXED
    float parts[32] = {0}, sum = 0;
    for (int i = 0; i < BANDS; i += 32)
        for (int k = 0; k < 32; k++)
            parts[k] += (a[i + k] - b[i + k]) * (a[i + k] - b[i + k]);
    for (int k = 0; k < 32; k++)
        sum += parts[k];
#else
    float sum = 0;
    for (int i = 0; i < BANDS; i++)           // HERE
        sum += (a[i] - b[i]) * (a[i] - b[i]); // HERE
#endif
    return sum;
}

KERNEL float least_distance(void)
{
    float least = INFINITY;
    for (int known = 0; known < KNOWN; known++)
        least = fminf(least, distance(library[known], observed));
    return least;
}

int main(void)
{
    for (int known = 0; known < KNOWN; known++)
        for (int i = 0; i < BANDS; i++)
            library[known][i] = noise(known * BANDS + i);
    unsigned check = sort_batches(320);
    double total = 0;
    for (int step = 0; step < STEPS; step++) {
        observed[step % BANDS] = noise(step + 999999);
        total += least_distance();
    }
    printf("%.6g %u\n", total, check);
}
