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

// Puts all the adapter's wrappers in place. False as for binding_wrap.
static inline bool wrappers_install(const struct library *library)
{
    // The linker defines these.
    extern const struct binding __start_bindings[] __attribute__((visibility("hidden")));
    extern const struct binding __stop_bindings[] __attribute__((visibility("hidden")));
    size_t size = (uintptr_t)__stop_bindings - (uintptr_t)__start_bindings;
    return binding_wrap(library, __start_bindings, size / sizeof(struct binding));
}
