// Lets an adapter define each wrapper in one place, in any of its files.
#pragma once

#include "runtime/binding/binding.h"

// Heads the definition of a wrapper, in which real_NAME is the library's function.
#define WRAPPER(result, name, parameters)                                      \
    static result name parameters;                                             \
    static result(*real_##name) parameters;                                    \
    __attribute__((used, section("bindings"),                                  \
                   aligned(8))) static const struct binding binding_##name = { \
        #name, (void *)name, (void **)&real_##name};                           \
    static result name parameters

#define CALLER __builtin_return_address(0)

// For tables of thunks. These apply X to each number from 0 on, in octal.
#define EACH_OF_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_OF_32(X, a, b, c, d) EACH_OF_8(X, a) EACH_OF_8(X, b) EACH_OF_8(X, c) EACH_OF_8(X, d)
#define EACH_OF_64(X, n) EACH_OF_32(X, n##0, n##1, n##2, n##3) EACH_OF_32(X, n##4, n##5, n##6, n##7)
#define EACH_OF_256(X, a, b, c, d) \
    EACH_OF_64(X, a) EACH_OF_64(X, b) EACH_OF_64(X, c) EACH_OF_64(X, d)
#define EACH_OF_512(X) EACH_OF_256(X, 00, 01, 02, 03) EACH_OF_256(X, 04, 05, 06, 07)

// Puts all the adapter's wrappers in place. False as for binding_wrap.
static inline bool wrappers_install(const struct library *library)
{
    // The linker defines these.
    extern const struct binding __start_bindings[] __attribute__((visibility("hidden")));
    extern const struct binding __stop_bindings[] __attribute__((visibility("hidden")));
    size_t size = (uintptr_t)__stop_bindings - (uintptr_t)__start_bindings;
    return binding_wrap(library, __start_bindings, size / sizeof(struct binding));
}
