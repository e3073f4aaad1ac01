// What the C and C++ cases share. docs/benchmarks.md says how a case is written.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The compiler assumes nothing about a weak function: it neither inlines it, nor makes a copy for
// constant arguments, nor drops a call that repeats. So it is built as in a file of its own.
#define KERNEL __attribute__((weak))
