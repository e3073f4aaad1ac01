// A small program that leans on libc: callbacks, the heap, formatting and libm. With an
// argument, a child does the work.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COUNT = 100
};

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
    if (argc > 1 && fork() > 0)
        return wait(NULL) < 0;
    double *numbers = calloc(COUNT, sizeof *numbers);
    for (int i = 0; i < COUNT; i++)
        numbers[i] = sin(i);
    qsort(numbers, COUNT, sizeof *numbers, compare);
    printf("%.17g %Lg\n", numbers[COUNT / 2], sqrtl(numbers[COUNT - 1]));
    free(numbers);
    return 0;
}
