// Shares the counts of native code out among the Python frames that it ran under.
#pragma once

#include "analysis/scripts.h"

// By the id of a context; only those whose innermost frame is Python's have any. It needs the
// analysis's `scripts.frames`. The caller frees the result.
struct script_counts *script_counts_by_context(const struct analysis *analysis);
