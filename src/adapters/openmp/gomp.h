// What the files of libgomp's adapter share.
#pragma once

#include "adapters/openmp/constructs.h"
#include "adapters/wrapper.h"

// The body of a region or task, which gcc has made a function.
typedef void outlined(void *data);

// libgomp's entry points take only integers and pointers, and at most this many after the first
// three. Passing on more than the caller gave is harmless, so one wrapper serves a whole family.
#define MORE_PARAMETERS long d, long e, long f, long g, long h, long i, long j, long k
#define MORE_ARGUMENTS d, e, f, g, h, i, j, k

// The function's entry has the line of the directive, which the call to libgomp often lacks. A site
// is looked up one byte back, as for a return address.
static inline const void *address_of(outlined *function)
{
    return (const char *)function + 1;
}

// Runs the body as the calling thread's innermost.
void gomp_run(outlined *function, void *data);
// The return address, unless the innermost body ended by jumping to libgomp: then that body.
const void *gomp_caller(const void *return_address);
