// How a function was built, and advice in the terms of its language and its compiler.
#pragma once

#include "analysis/analysis.h"
#include "analysis/diagnosis/core.h"

enum language {
    LANGUAGE_C, // or any that is not known
    LANGUAGE_CXX,
    LANGUAGE_FORTRAN,
};

struct build {
    enum language language;
    bool is_generated; // by a JIT compiler, which takes none of a C compiler's flags
    bool is_gcc;
    bool is_clang;
    // The compiler and flags of each unit of the module in this language. A profile does not say
    // which unit a function came from.
    const char **units;
    size_t unit_count;
    bool has_flags; // clang records them only with -grecord-command-line
    bool uses_avx;  // as its instructions show
};

// `code` may be NULL.
struct build build_of(struct analysis *analysis, profile_id function, const struct core_code *code);
enum language build_language_of(const struct profile *profile, profile_id function);

// Whether the user can change the module: it is neither the system's nor fathom's.
bool build_is_users(const struct analysis *analysis, profile_id module);

// Whether any unit has a flag that begins so.
bool build_has(const struct build *build, const char *flag);
// Whether every unit is known to have been built without optimisation.
bool build_is_unoptimized(const struct build *build);
// Whether the compiler was asked to vectorise all that it can.
bool build_vectorizes(const struct build *build);
bool build_targets_avx(const struct build *build);
// Whether any unit was built for a later CPU than the first of x86-64.
bool build_names_a_cpu(const struct build *build);

// The flags for vectors that are not yet in use, with a space before each, or "".
const char *build_missing_vector_flags(const struct build *build, struct arena *arena);
// The directive that vectorises a loop, quoted, with the flag that it needs if that is missing.
const char *build_simd_directive(const struct build *build, const char *clause,
                                 struct arena *arena);
// How to promise that arrays do not overlap.
const char *build_no_alias_advice(const struct build *build);
// The flag that makes the compiler say why it did not vectorise.
const char *build_remarks_flag(const struct build *build);
