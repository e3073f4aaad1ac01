// Turns the names that compilers give to code back into those that people wrote.
#pragma once

// C++, Rust and Fortran module names are decoded, without parameter lists. A compiler's clones
// (f.constprop.0, f.cold) get their original's name, and OpenMP bodies "f [OpenMP region 0]".
// The caller frees the result.
char *name_readable(const char *symbol);

// The same, for a symbol that belongs to a function whose readable name is known to be `origin`.
char *name_derived_from(const char *origin, const char *symbol);
