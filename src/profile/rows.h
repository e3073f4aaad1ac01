// The rows of a profile, as they are written and read: a `struct profile_NAME` for each table of
// tables.def, which explains their members.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/machine_figures.h"

// Ids start at 1, and 0 stands for none.
typedef int32_t profile_id;

enum profile_note_kind {
    PROFILE_NOTE_NATIVE,   // why the process has no exact counts, or only some: "it is set-uid"
    PROFILE_NOTE_SLOWDOWN, // what slowed it, in a few words: "translation", "sampling at 100 Hz"
    PROFILE_NOTE_PARTIAL,  // why its measurements are incomplete
    PROFILE_NOTE_DAEMON,   // it was still running when the run ended
    PROFILE_NOTE_WARNING,  // anything else that the summary should say
};

enum {
    PROFILE_NOTE_KIND_COUNT = PROFILE_NOTE_WARNING + 1
};

const char *profile_note_kind_name(enum profile_note_kind kind);

struct profile_scope {
    profile_id host;
    profile_id process; // 0: all of the run on this host
    profile_id thread;  // 0: the whole process
    profile_id region;  // 0: the whole thread
};

// The row of a table of TEXTS.
struct profile_text {
    const char *text;
};

#define MEMBER(type, name) type name;
#define ROW(name, ...)      \
    struct profile_##name { \
        __VA_ARGS__         \
    };
#include "profile/tables.def"

enum profile_table {
#define SCHEMA(name, ...) PROFILE_TABLE_##name,
#include "profile/tables.def"
    PROFILE_TABLE_COUNT
};
