// A matrix that outgrows L2 is read once for each of 16 vectors. The fix uses each row for all.
// build: gcc -O3 -march=native -ffast-math
// kinds: cache_bound memory_bound
#include "../innocent.h"

enum {
    ROWS = 12000,
    COLUMNS = 512,
    VECTORS = 16,
    STEPS = 110
};

static _Alignas(64) float weights[ROWS][COLUMNS], inputs[VECTORS][COLUMNS];
static float outputs[VECTORS][ROWS];

static float dot(const float *row, const float *input)
{
    float sum = 0;
    for (int k = 0; k < COLUMNS; k++) // HERE
        sum += row[k] * input[k];     // HERE
    return sum;
}

KERNEL void layer(void)
{
#ifdef FIXED
    for (int i = 0; i < ROWS; i++) {
        for (int v = 0; v < VECTORS; v += 4) {
            float a = 0, b = 0, c = 0, d = 0;
            for (int k = 0; k < COLUMNS; k++) {
                a += weights[i][k] * inputs[v][k];
                b += weights[i][k] * inputs[v + 1][k];
                c += weights[i][k] * inputs[v + 2][k];
                d += weights[i][k] * inputs[v + 3][k];
            }
            outputs[v][i] = a;
            outputs[v + 1][i] = b;
            outputs[v + 2][i] = c;
            outputs[v + 3][i] = d;
        }
    }
#else
    for (int v = 0; v < VECTORS; v++)
        for (int i = 0; i < ROWS; i++)
            outputs[v][i] = dot(weights[i], inputs[v]); // HERE
#endif
}

int main(void)
{
    for (int i = 0; i < ROWS; i++)
        for (int k = 0; k < COLUMNS; k++)
            weights[i][k] = (i + k) % 9 * (0.25F / COLUMNS);
    for (int step = 0; step < STEPS; step++) {
        for (int v = 0; v < VECTORS; v++)
            for (int k = 0; k < COLUMNS; k++)
                inputs[v][k] = 0.5F * outputs[v][k] + v;
        layer();
    }
    printf("%.6g %.6g\n", dot(weights[5], inputs[3]), oscillate(270));
}
