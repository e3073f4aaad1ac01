// Stands in for a UPC compiler, so that fathom_gasp.upc compiles as C. A pointer-to-shared is its
// thread's number.
#pragma once

#include <stddef.h>

#define shared
#define THREADS 3
#define upc_threadof(pointer) ((size_t)(pointer))

extern __thread int MYTHREAD;
