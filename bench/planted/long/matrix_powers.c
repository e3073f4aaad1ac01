// A Markov chain's matrix is multiplied by the textbook's loops, which walk down its columns.
// build: clang -O2
// kinds: strided_access
#include "../innocent.h"

enum {
    STATES = 1100,
    ROWS = 50,
    STEPS = 21
};

struct matrix {
    int rows, columns;
    double *at;
};

static struct matrix matrix_create(int rows, int columns)
{
    return (struct matrix){rows, columns, calloc((size_t)rows * columns, sizeof(double))};
}

// Each row gets probabilities that add up to 1.
static void fill(struct matrix m, unsigned seed)
{
    for (int i = 0; i < m.rows; i++) {
        double *row = m.at + (long)i * m.columns, sum = 0;
        for (int j = 0; j < m.columns; j++)
            sum += row[j] = noise(seed + i * m.columns + j);
        for (int j = 0; j < m.columns; j++)
            row[j] /= sum;
    }
}

KERNEL void multiply(struct matrix c, struct matrix a, struct matrix b)
{
    int n = b.columns;
    memset(c.at, 0, (size_t)c.rows * n * sizeof *c.at);
    for (int i = 0; i < a.rows; i++) {
#ifdef FIXED
        for (int k = 0; k < b.rows; k++) {
            double weight = a.at[i * a.columns + k];
            for (int j = 0; j < n; j++)
                c.at[i * n + j] += weight * b.at[k * n + j];
        }
#else
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < b.rows; k++)
                sum += a.at[i * a.columns + k] * b.at[k * n + j]; // HERE
            c.at[i * n + j] = sum;
        }
#endif
    }
}

int main(void)
{
    struct matrix chain = matrix_create(STATES, STATES);
    struct matrix now = matrix_create(ROWS, STATES), next = matrix_create(ROWS, STATES);
    fill(chain, 0);
    fill(now, 77);
    for (int step = 0; step < STEPS; step++) {
        multiply(next, now, chain);
        struct matrix old = now;
        now = next;
        next = old;
    }
    printf("%.6g %u\n", now.at[99], checksum(290));
}
