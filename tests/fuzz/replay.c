// Stands in for libFuzzer: gives the target each file that is named.
#include <stdio.h>

#include "fuzz.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        (void)fprintf(stderr, "Running: %s\n", argv[i]);
        struct input input = file_get(argv[i]);
        LLVMFuzzerTestOneInput((const uint8_t *)input.bytes, input.size);
        free((void *)input.bytes);
    }
    return 0;
}
