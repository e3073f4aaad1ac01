// What to do about a library's work, in the terms of the caller's language and flags.
#pragma once

#include "analysis/diagnosis/library_time.h"

struct remedy {
    const char *kind;
    const char *headline;
    const char *advice;
    double share; // of the calls' time, that following the advice usually removes
};

// `is_undone`: the same code also frees what it allocates.
struct remedy remedy_for(struct analysis *analysis, const struct library_call *call,
                         bool is_undone);
const char *advice_on_fresh_pages(const struct analysis *analysis, const struct library_call *call);
