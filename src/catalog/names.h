// Lists of names, as data files and -e give them.
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

typedef ARRAY(const char *) name_list;

// For CLEANUP(name_list_deinit).
static inline void name_list_deinit(name_list *names)
{
    array_deinit(names);
}

bool name_list_contains(const name_list *names, const char *name);
// Does nothing if the name is there.
void name_list_add(name_list *names, const char *name);
// Adds the names in `text`, which commas or blanks separate. The commas of an event such as
// cpu/event=0x3c,umask=0/ are part of its name.
void name_list_split(name_list *names, const char *text, struct arena *arena);
// The result belongs to the arena, and is empty for an empty list.
const char *name_list_join(const name_list *names, const char *separator, struct arena *arena);

// "unknown WHAT 'TYPED' (nearest: ...)"
MUST_USE struct error *name_unknown(const char *what, const char *typed, const name_list *known);

// The length of the run of letters, digits and underscores that starts `text` with a non-digit.
size_t name_length(const char *text);
