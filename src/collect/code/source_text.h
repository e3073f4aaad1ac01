// What all readers of the user's source files need to know about their languages.
#pragma once

#include <ctype.h>
#include <stdbool.h>

enum source_language {
    LANGUAGE_C, // and C++
    LANGUAGE_FORTRAN,
    LANGUAGE_FIXED_FORTRAN,
};

enum {
    CONTINUATION_COLUMN = 5 // of fixed form
};

enum source_language source_language_of(const char *path);

static inline bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

// The end of the word, literal, comment, directive or other single character of C or C++ at `at`.
const char *c_token_end(const char *at);
