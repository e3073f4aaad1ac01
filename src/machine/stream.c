// Usage: stream LENGTH REPEATS plain|streaming. The program whose counts `fathom mem --check`
// checks.
#include <stdlib.h>
#include <string.h>

#include "machine/kernels.h"

int main(int argc, char **argv)
{
    size_t length = argc == 4 ? strtoul(argv[1], NULL, 10) : 0;
    if (length == 0 || length % KERNEL_BLOCK || length > UINT32_MAX)
        return 2;
    double *all = aligned_alloc(KERNEL_BLOCK * sizeof *all, 3 * length * sizeof *all);
    if (!all)
        return 1;
    for (size_t i = 0; i < 3 * length; i++)
        all[i] = 1;
    kernels_run_stream(*kernel_sets(), strcmp(argv[3], "streaming") == 0,
                       (double *[]){all, all + length, all + 2 * length}, length,
                       (unsigned)strtoul(argv[2], NULL, 10));
    free(all);
    return 0;
}
