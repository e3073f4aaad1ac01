// What kinds of work the time of each line of a Python script went to.
#pragma once

#include "analysis/analysis.h"

// All times are seconds on the CPU. The array libraries are NumPy and its like.
struct script_time {
    const struct script_line *line;
    double whole;
    double interpreter; // with the C library's functions that it calls
    double bytecode;    // of that: in its loop over the bytecode
    double in_packages; // of that: in the Python code of installed packages
    double arrays;      // in an array library, other than in BLAS and its like
    double bulk;        // of that: in long loops over elements
    double strided;     // of that: in loops that use little of the cache lines that they fetch
    const struct access *stride; // the access of those that misses the most
    double for_packages;         // below the Python code of a package that is no array library
    profile_id package;          // the function of a package that has the most time
    unsigned kernels;            // how many functions of the array library have much of the time
};

typedef ARRAY(struct script_time) script_time_list;

// For each of the user's lines that has any time. The caller deinits the list.
script_time_list script_times_find(const struct analysis *analysis);
