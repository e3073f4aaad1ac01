#include "base/error.h"

#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

__attribute__((format(printf, 3, 0))) static struct error *
compose(int number, const char *cause, const char *format, va_list arguments)
{
    CLEANUP_FREE char *text = text_format_list(format, arguments);
    struct error *error = memory_zeroed(1, sizeof *error);
    error->number = number;
    error->message = cause ? text_format("%s: %s", text, cause) : TAKE(text);
    return error;
}

struct error *error_create(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = compose(0, NULL, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_from_errno(int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct error *error = compose(number, strerror(number), format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
    if (!cause)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    struct error *error = compose(cause->number, cause->message, format, arguments);
    va_end(arguments);
    error_destroy(cause);
    return error;
}

void error_destroy(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
