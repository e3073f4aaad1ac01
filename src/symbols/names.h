// Turns the names that compilers give to code back into those that people wrote.
#pragma once

#include <stdbool.h>

// A name that one language's compiler would have made can be what someone wrote in another, so the
// caller says what it knows. The names of C++ and Rust are reserved, and are decoded in all but Go.
enum naming {
    NAMING_ANY,
    NAMING_NOT_INTEL, // Intel Fortran's "m_mp_f_" is also what others make of a procedure "m_mp_f"
    NAMING_C,
    NAMING_GO,
};

// C++, Rust and Fortran module names are decoded, without parameter lists. A compiler's clones
// (f.constprop.0, f.cold) get their original's name, and OpenMP bodies "f [OpenMP region 0]".
// The caller frees the result.
char *name_readable_as(const char *symbol, enum naming naming);

static inline char *name_readable(const char *symbol)
{
    return name_readable_as(symbol, NAMING_ANY);
}

// The same, for a symbol that belongs to a function whose readable name is known to be `origin`.
char *name_derived_from(const char *origin, const char *symbol);

// Whether the symbol holds its function's scopes, as those of C++, Rust and flang do.
bool name_is_mangled(const char *symbol);
// Whether it is that of an OpenMP region's body.
bool name_is_outlined(const char *symbol);
