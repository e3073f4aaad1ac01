// region_sizes OPERATIONS CALLS: a region around a loop of so many multiplications and additions.
// With no calls of fathom (-DFATHOM_DISABLE) it gives the loop's own counts and time.
#include <fathom.h>

#include "common.h"

static volatile double result;

__attribute__((noinline)) static void operate(long count)
{
    double sum = 0, factor = result;
    for (long i = 0; i < count; i++)
        sum = sum * 0.5 + factor;
    result = sum;
}

int main(int argc, char **argv)
{
    long operations = number_argument(argc, argv, 1), calls = number_argument(argc, argv, 2);
    for (long i = 0; i < calls; i++) {
        fathom_begin("loop");
        operate(operations);
        fathom_end("loop");
    }
}
