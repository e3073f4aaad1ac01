// Allocation outside the measured process. Running out of memory ends fathom with status 125; the
// program is a separate process and goes on, and its ledgers stay for `fathom recover`.
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/macros.h"

// All results are the caller's to free, and never NULL.
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *text_format_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

// Passes on the result of a library's own allocation.
void *memory_checked(void *allocation) __attribute__((returns_nonnull));
