// Ways to make one figure of many trials, some of which were disturbed.
#pragma once

#include <stdlib.h>

#include "base/macros.h"

static inline int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

// The value that has this share of the others below it, or 0 if there are none. It sorts them.
static inline double quantile(double *values, size_t count, double share)
{
    if (!count)
        return 0;
    qsort(values, count, sizeof *values, compare_doubles);
    return values[MIN_OF((size_t)(share * (double)count), count - 1)];
}

// A figure of 0 has not been measured yet.
static inline void keep_least(double *figure, double value)
{
    if (value > 0 && (*figure == 0 || value < *figure))
        *figure = value;
}

static inline void keep_most(double *figure, double value)
{
    if (value > *figure)
        *figure = value;
}
