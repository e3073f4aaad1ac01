// The summary that ends a run.
#pragma once

#include <stdio.h>

#include "base/error.h"

// `name` is what the user knows the profile at `path` by, or NULL if it is not kept.
MUST_USE struct error *summary_print(const char *path, const char *name, FILE *out);
