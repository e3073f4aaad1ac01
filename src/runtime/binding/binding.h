// Puts an adapter's wrappers in the place of a library's functions.
//
// An adapter exports none of the names that it wraps. Instead the library's own symbol table is
// made to lead to the wrappers, so the loader finds them exactly where it would have found the
// library.
#pragma once

#include "loader/loaded_elf.h"
#include "runtime/export.h"

struct library {
    const char *path;
    struct loaded_elf elf;
};

struct binding {
    const char *name;
    void *wrapper;
    void **real; // gets the library's own function
};

// Each adapter defines this. It is called once for each load of a library that data/runtimes.txt
// gives to the adapter, under the loader's lock. The library is relocated, but its constructors
// have not run, so it must not be called yet. False passes it on to the table's next row. Without
// a launcher it comes when libfathom is loaded, which may be later (unlaunched.c).
bool adapter_attach(const struct library *library) FOR_ADAPTERS(adapter_attach);

// Names that the library does not define are skipped. False, with nothing done, if these wrappers
// already lead to another copy of the library.
bool binding_wrap(const struct library *library, const struct binding *bindings, size_t count)
    FOR_ADAPTERS(binding_wrap);
// A function or variable of the library, or NULL. A variable that the program has copied is found
// in the program. A function that is wrapped already gives its wrapper.
void *binding_find(const struct library *library, const char *name) FOR_ADAPTERS(binding_find);
// Whether the library reaches a function through the loader, as it must for its own calls of one of
// its functions to be wrapped.
bool binding_imports(const struct library *library, const char *name) FOR_ADAPTERS(binding_imports);
// Makes the library, and no other, use `replacement` for a function that it imports. False if it
// does not.
bool binding_redirect(const struct library *library, const char *name, void *replacement)
    FOR_ADAPTERS(binding_redirect);
