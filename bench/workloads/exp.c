// Usage: exp PASSES. A loop that calls the math library for each element.
#include "common.h"

#include <math.h>

enum {
    LENGTH = 1000
};

int main(int argc, char **argv)
{
    long passes = number_argument(argc, argv, 1);
    double *values = filled_array(LENGTH), sum = 0;
    for (long pass = 0; pass < passes; pass++)
        for (int i = 0; i < LENGTH; i++)
            sum += exp(values[i] - 1e-9 * (double)pass);
    printf("%g\n", sum);
    free(values);
    return 0;
}
