// The long names of C++ templates repeat each other's arguments, and would be a third of a large
// profile. So such a name is stored as a mark and then one character for each of its parts, which
// are the rows of `name_part`. Unlike compressed bytes, that is a form that plain SQL can read, as
// the view `functions` does. Private to this folder.
#pragma once

#include "profile/input.h"
#include "profile/writer.h"

// The form in which the name is to be stored, which the caller frees; or NULL to store it as it is.
char *name_parts_split(struct profile_writer *writer, const char *name);

// Gives the input's queries the function whole_name(), which takes either form.
MUST_USE struct error *name_parts_load(struct profile_input *input);
