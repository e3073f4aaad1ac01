// Who may read the files that fathom writes. Profiles hold source text and command lines.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// `{0}` is the owner alone, as for a profile.
struct audience {
    bool follows_umask;   // as an ordinary file does
    char *const *sources; // the file is made from these, and is no more readable than any of them
    size_t source_count;
};

// Gives a private file or folder its permissions, before it is renamed into place. If there is a
// file at `replaced`, which may be NULL, it keeps that file's as far as the sources allow. What
// cannot be done leaves it less readable, so there is no error.
void permissions_grant(const char *draft, const char *replaced, struct audience audience);
