// Usage: many_regions COUNT. Does a little arithmetic in each of so many regions, all different.
#include <fathom.h>
#include <stdio.h>

#include "common.h"

static volatile double result;

int main(int argc, char **argv)
{
    long count = number_argument(argc, argv, 1);
    for (long i = 0; i < count; i++) {
        char label[32];
        snprintf(label, sizeof label, "step %ld", i);
        fathom_begin(label);
        for (long j = 0; j <= i % 100; j++)
            result = result * 0.5 + 1;
        fathom_end(label);
    }
}
