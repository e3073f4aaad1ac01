// The procedures that include/fathom.f90 declares. Every compiler for Linux adds an underscore to a
// name, and passes the length of a text last. So no Fortran is linked, and none is counted.
#include <fathom.h>

#include "runtime/regions/marks.h"

#define FORTRAN(declaration)                            \
    __attribute__((visibility("default"))) declaration; \
    declaration

// Older compilers pass the length in 32 bits.
ALWAYS_INLINE struct label trimmed(const char *text, unsigned length)
{
    const uint64_t blanks = UINT64_MAX / 255 * ' ';
    while (length >= sizeof blanks && word_at(text + length - sizeof blanks) == blanks)
        length -= sizeof blanks;
    while (length && text[length - 1] == ' ')
        length--;
    return label_within(text, length);
}

FORTRAN(void fathom_begin_(const char *label, unsigned length))
{
    mark_begin(trimmed(label, length), REGION_CALLER(NULL, 0));
}

FORTRAN(void fathom_end_(const char *label, unsigned length))
{
    mark_end(trimmed(label, length), REGION_CALLER(NULL, 0));
}

FORTRAN(fathom_handle fathom_handle_of_(const char *label, unsigned length))
{
    return handle_of_label(trimmed(label, length));
}

FORTRAN(int fathom_counter_(const char *name, unsigned length))
{
    return counter_of_label(trimmed(name, length));
}

FORTRAN(void fathom_read_(const int *counters, const int *count, int64_t *values))
{
    regions_read(counters, *count > 0 ? (size_t)*count : 0, values);
}
