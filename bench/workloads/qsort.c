// Usage: qsort ROUNDS. The C library's sort, which calls back for each comparison.
#include <stdint.h>

#include "common.h"

enum {
    LENGTH = 200000
};

static int compare(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

int main(int argc, char **argv)
{
    static uint32_t numbers[LENGTH];
    uint64_t state = 1;
    for (long rounds = number_argument(argc, argv, 1); rounds > 0; rounds--) {
        for (size_t i = 0; i < LENGTH; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            numbers[i] = (uint32_t)(state >> 32);
        }
        qsort(numbers, LENGTH, sizeof numbers[0], compare);
    }
    printf("%u\n", numbers[LENGTH / 2]);
    return 0;
}
