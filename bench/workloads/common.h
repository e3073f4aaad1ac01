#pragma once

#include <stdio.h>
#include <stdlib.h>

// Ends the program unless that argument is a whole number.
static inline long number_argument(int argc, char **argv, int position)
{
    char *end = NULL;
    long number = position < argc ? strtol(argv[position], &end, 10) : -1;
    if (number < 0 || *end) {
        fprintf(stderr, "%s: argument %d must be a whole number\n", argv[0], position);
        exit(2);
    }
    return number;
}

static inline double *filled_array(size_t count)
{
    double *array = malloc(count * sizeof *array);
    if (!array) {
        perror("malloc");
        exit(1);
    }
    for (size_t i = 0; i < count; i++)
        array[i] = (double)(i % 17) / 16;
    return array;
}
