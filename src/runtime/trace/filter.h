// Chooses the names that are traced. It stands in for fnmatch, which may allocate.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// `patterns` are those of a trace_setup, in which * stands for any text and ? for any byte.
bool filter_passes(const char *patterns, const char *text, size_t length);
