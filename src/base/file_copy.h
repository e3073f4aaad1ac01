// Copies a file for fathom's own reading.
#pragma once

#include <stdbool.h>

// `to` is empty. Very large sections of data in an ELF file, such as a library's code for GPUs,
// are left as holes, since they name nothing. It allocates no memory, and sets errno on failure.
bool file_copy_for_reading(int from, int to);
