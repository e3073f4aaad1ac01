// Errors outside the measured process. A function that can fail returns `struct error *`: NULL on
// success, otherwise an error that the caller owns.
#pragma once

#include "base/macros.h"

enum {
    EXIT_OWN_FAILURE = 125
};

struct error {
    int number;    // errno of the cause, or 0
    char *message; // one line: operation, object and cause, as in "cannot open a.fathom: ..."
};

MUST_USE struct error *error_create(const char *format, ...) PRINTF_LIKE(1);
// Appends ": " and the text of `number`.
MUST_USE struct error *error_from_errno(int number, const char *format, ...) PRINTF_LIKE(2);
// Puts context and ": " before the message of `cause`, and returns it. NULL stays NULL.
MUST_USE struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF_LIKE(2);
void error_destroy(struct error *error);

// Returns from the calling function if `call` fails.
#define TRY(call)                         \
    do {                                  \
        struct error *try_error = (call); \
        if (try_error)                    \
            return try_error;             \
    } while (0)
