// Usage: openmp_regions COUNT. Parallel regions that do next to nothing.
#include "common.h"

int main(int argc, char **argv)
{
    static volatile long last;
    for (long left = number_argument(argc, argv, 1); left > 0; left--) {
#pragma omp parallel
        last = left;
    }
    return 0;
}
