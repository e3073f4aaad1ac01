// Recognises sanitizers, which lay claim to the whole address space.
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool sanitizer_is_library(const char *path);
// Whether a program needs one, or has one linked in, by the strings of its dynamic section.
bool sanitizer_is_among(const char *names, size_t size);
