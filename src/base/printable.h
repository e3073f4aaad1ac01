// Text from outside (names, paths, source), made harmless for where it is shown.
#pragma once

#include <stddef.h>

// The length of the well-formed UTF-8 character that `text` starts with, or 0.
size_t utf8_character_length(const char *text);

// A copy for a terminal, which the caller frees. Control characters, those that reorder text, and
// bytes that are not UTF-8 are written as \xNN.
char *printable_copy(const char *text);
