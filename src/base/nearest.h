// Suggests what a mistyped name may have meant.
#pragma once

#include <stddef.h>

// Up to four of `names`, nearest to `typed` first and joined by commas. The caller frees it.
char *nearest_names(const char *typed, const char *const *names, size_t count);
