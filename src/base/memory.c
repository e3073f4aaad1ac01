#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

void *memory_checked(void *allocation)
{
    if (!allocation) {
        (void)fputs("fathom: out of memory\n", stderr);
        _exit(EXIT_OWN_FAILURE);
    }
    return allocation;
}

void *memory_zeroed(size_t count, size_t size)
{
    return memory_checked(calloc(MAX_OF(count, 1), size));
}

void *memory_resize(void *old, size_t count, size_t size)
{
    return memory_checked(reallocarray(old, MAX_OF(count, 1), size));
}

char *text_copy(const char *text)
{
    return memory_checked(strdup(text));
}

char *text_format_list(const char *format, va_list arguments)
{
    char *text;
    return memory_checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    return text;
}
