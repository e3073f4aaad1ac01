// Folded stacks, which flame-graph tools read: "main;solve;sweep 1200", one stack a line.
#pragma once

#include <stdio.h>

#include "profile/reader.h"

// X(constant, as typed)
#define FOLDED_TIMES(X) X(CPU, "cpu") X(OFF_CPU, "off-cpu") X(ALL, "all")
#define FOLDED_ROOTS(X) X(RUN, "run") X(PROCESS, "process") X(THREAD, "thread")

enum folded_time {
#define X(constant, name) FOLDED_##constant,
    FOLDED_TIMES(X)
#undef X
};

enum folded_root {
#define X(constant, name) FOLDED_BY_##constant,
    FOLDED_ROOTS(X)
#undef X
};

// The numbers are microseconds. It fails, having written nothing, if no stack has any.
MUST_USE struct error *render_folded(const struct profile *profile, enum folded_time time,
                                     enum folded_root root, FILE *out);
