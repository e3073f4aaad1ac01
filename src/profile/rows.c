#include "profile/rows.h"

const char *profile_note_kind_name(enum profile_note_kind kind)
{
    static const char *const kinds[] = {
        [PROFILE_NOTE_NATIVE] = "native",   [PROFILE_NOTE_SLOWDOWN] = "slowdown",
        [PROFILE_NOTE_PARTIAL] = "partial", [PROFILE_NOTE_DAEMON] = "daemon",
        [PROFILE_NOTE_WARNING] = "warning",
    };
    return kinds[kind];
}
