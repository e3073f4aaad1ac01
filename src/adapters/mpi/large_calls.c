// The wrappers of the functions that end in _c.
#define LARGE_COUNTS 1
#define WRAP_ALL mpi_wrap_large_calls
#include "adapters/mpi/generate.h"
