// The wrappers of the functions whose counts are int.
#define LARGE_COUNTS 0
#define WRAP_ALL mpi_wrap_calls
#include "adapters/mpi/generate.h"
