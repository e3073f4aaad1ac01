// Constants of the file. These are macros because schema.sql.in includes them.
#pragma once

#define PROFILE_APPLICATION_ID 0x4654484d // "FTHM"
#define PROFILE_FORMAT 2                  // migrations.c says when to raise it

// The exact counts that nearly every location has, as X(constant in isa/class.h, name). They are
// columns of the location's row, in place of up to ten rows of `location_count`.
#define PROFILE_COMMON_COUNTS(X)                  \
    X(INSTRUCTIONS, instructions)                 \
    X(LOADS, loads)                               \
    X(STORES, stores)                             \
    X(LOAD_BYTES, load_bytes)                     \
    X(STORE_BYTES, store_bytes)                   \
    X(BRANCHES, branches)                         \
    X(CONDITIONAL_BRANCHES, conditional_branches) \
    X(TAKEN_BRANCHES, taken_branches)             \
    X(INDIRECT_BRANCHES, indirect_branches)       \
    X(CALLS, calls)
