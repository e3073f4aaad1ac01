// Power iteration on a dense matrix, with a region around each step and each row.
//
//   cc -O2 -g regions.c $(pkg-config --cflags --libs fathom) -o regions && ./regions
#include <fathom.h>
#include <stdio.h>

enum {
    ORDER = 400,
    STEPS = 50,
};

static double matrix[ORDER][ORDER], vector[ORDER], product[ORDER];

static void multiply(void)
{
    fathom_begin("multiply");
    for (int i = 0; i < ORDER; i++) {
        fathom_begin("row");
        double sum = 0;
        for (int j = 0; j < ORDER; j++)
            sum += matrix[i][j] * vector[j];
        product[i] = sum;
        fathom_end("row");
    }
    fathom_end("multiply");
}

static void normalize(void)
{
    fathom_begin("normalize");
    for (int i = 0; i < ORDER; i++)
        vector[i] = product[i] / product[0];
    fathom_end("normalize");
}

int main(void)
{
    for (int i = 0; i < ORDER; i++) {
        vector[i] = 1;
        for (int j = 0; j < ORDER; j++)
            matrix[i][j] = 1.0 / (i + j + 1);
    }
    for (int step = 0; step < STEPS; step++) {
        multiply();
        normalize();
    }
    printf("largest eigenvalue: %.6f\n", product[0]);
}
