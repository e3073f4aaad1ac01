// Figures and pieces of the program, in the words of a finding. The texts last as long as the
// analysis.
#pragma once

#include "analysis/diagnosis/spot.h"

// A sentence. A model is not exact, so it is rounded: "Expect about 3 times the speed here."
const char *wording_speedup(const struct spot *spot, double speedup);
// "8,192 bytes" or "64 MB".
const char *wording_bytes(const struct spot *spot, double bytes);
// "L2", "L3" or "memory".
const char *wording_level(enum memory_level level);
// "each iteration", or "each call" for a function's code.
const char *wording_each(const struct spot *spot);
// " at line 7", or "" if the line is not known.
const char *wording_at_line(const struct spot *spot, unsigned line);

// The expression of the source that makes the access, quoted, or else "a load at line 7".
const char *wording_access(const struct spot *spot, const struct missing_access *missing);
// "; 'grid' (8 MB)" followed by a space, or "; it " if its data object is not known.
const char *wording_object(const struct spot *spot, const struct access *access);
