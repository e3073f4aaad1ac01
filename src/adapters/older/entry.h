// The functions that programs call, and their arguments.
#pragma once

#include <stddef.h>

#define ENTRY __attribute__((visibility("default")))

// Starts the definition of a subroutine. It has three symbols, for compilers that add no underscore
// and for those, or callers, that add a second.
#define FORTRAN_ENTRY(name, ...)                                        \
    ENTRY void name##_(__VA_ARGS__);                                    \
    ENTRY void name(__VA_ARGS__) __attribute__((alias(#name "_")));     \
    ENTRY void name##__(__VA_ARGS__) __attribute__((alias(#name "_"))); \
    void name##_(__VA_ARGS__)

// A text as C or Fortran passes it.
struct given_text {
    const char *bytes; // may be NULL
    size_t room;
};

#define C_TEXT(bytes) ((struct given_text){bytes, (size_t)-1})
// Older compilers pass the length as an int.
#define FORTRAN_TEXT(bytes, length) ((struct given_text){bytes, (unsigned)(length)})

// Up to a NUL, and without the blanks that pad it.
static inline size_t given_length(struct given_text text)
{
    size_t length = 0;
    while (text.bytes && length < text.room && text.bytes[length])
        length++;
    while (length && text.bytes[length - 1] == ' ')
        length--;
    return length;
}
