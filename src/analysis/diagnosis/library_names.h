// What the functions of the C, C++ and Fortran libraries do, as far as their names tell.
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "profile/reader.h"

// A finding is about one of these.
enum library_work {
    WORK_OTHER,
    WORK_MATH,
    WORK_ALLOCATION,
    WORK_COPYING,
    WORK_LOCKING,
    WORK_FORMATTING,
    WORK_SYSTEM_CALL,
    WORK_MAPPING, // the kernel gives pages or takes them back
};

// Whether the kernel's work inside a library's is told apart, since it has another fix.
static inline bool work_leads_to(enum library_work outer, enum library_work inner)
{
    return (outer == WORK_FORMATTING && inner == WORK_SYSTEM_CALL) ||
           (outer == WORK_ALLOCATION && inner == WORK_MAPPING);
}

// The advice is about one of these.
enum library_detail {
    DETAIL_NONE,
    MATH_POWER,
    MATH_ROOT,
    MATH_ROUNDING,
    MATH_EXTREME,
    MATH_REMAINDER,
    MATH_COMPLEX,
    MATH_RANDOM,
    MATH_VECTOR, // the form of a function that takes a vector of arguments
    ALLOCATION_GROWTH,
    COPYING_FILL,
    COPYING_STRING,
    COPYING_SECTION,   // Fortran packs an argument
    COPYING_INTRINSIC, // or builds the result of a function of arrays
    SYSTEM_TRANSFER,
    SYSTEM_SYNC,
    SYSTEM_OPEN,
    SYSTEM_FLUSH,
    SYSTEM_CLOCK, // the kernel's code for it runs in user mode
};

struct library_function {
    enum library_work work;
    enum library_detail detail;
    bool ends; // it undoes what an earlier call did, as free and unlock do
};

// The name that the user would write: "memcpy" for "__memcpy_avx_unaligned_erms" or "memcpy@plt".
const char *library_plain_name(struct arena *arena, const char *symbol);
struct library_function library_function_named(const char *plain_name);

enum library_module {
    LIBRARY_NONE,    // the user's program, or a library that may be theirs
    LIBRARY_RUNTIME, // of a language: its functions are known by name
    LIBRARY_SYSTEM,  // any other that came with the machine
    LIBRARY_FATHOM,
};

enum library_module library_module_at(const char *path);
// The same for each of the profile's modules, by id. But an extension that the user has built and
// installed among Python's packages is theirs.
enum library_module *library_modules_of(const struct profile *profile, struct arena *arena);
