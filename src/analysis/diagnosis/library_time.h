// The time that the libraries of the languages and the kernel take, by the user's line that
// called them.
#pragma once

#include "analysis/analysis.h"
#include "analysis/diagnosis/library_names.h"
#include "base/ranges.h"

// One line's calls of one library function.
struct library_call {
    profile_id own;  // the user's location
    profile_id site; // that of the call instruction, which may be in a header inlined at `own`
    const struct loop *loop; // the innermost around it or its callers, or NULL
    uint64_t ns_in_loop;     // of several such loops, that with the most CPU time is taken
    const char *callee;      // the plain name of what that instruction calls
    const char *name;        // and of the function that decides the work
    struct library_function function;
    enum library_detail through; // of a function on the way to it, such as fflush before write
    bool is_buffered;            // the way led through a stream of the C, C++ or Fortran library
    bool is_in_container;        // or through the C++ library's templates
    double cpu_seconds;
    double blocked_seconds;
    uint64_t samples;
    uint64_t threads;
    bool is_threaded; // several threads of one process made it
    profile_id last_thread;
    number_list ranks;
};

typedef ARRAY(struct library_call) library_call_list;

// The longest first. Their texts belong to the analysis.
library_call_list library_calls_find(struct analysis *analysis);
void library_calls_deinit(library_call_list *calls);
