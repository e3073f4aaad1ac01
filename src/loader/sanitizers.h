// Recognises sanitizers. They lay claim to the whole address space, which the translator shares,
// and they replace libc's functions with ones that fail until they have started, which is after the
// agent has.
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool sanitizer_is_library(const char *path);
// `libraries` is a list as LD_PRELOAD has it.
bool sanitizer_is_listed(const char *libraries);
// Whether a program needs one, or has one linked in, by the strings of its dynamic section.
bool sanitizer_is_among(const char *names, size_t size);
