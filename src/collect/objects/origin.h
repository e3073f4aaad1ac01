// Finds the user's own line in a call stack that allocated memory.
#pragma once

#include "base/source_files.h"
#include "collect/objects/tally.h"

struct data_origin {
    struct module *module; // NULL if the stack is empty
    const struct code_frame *frame;
    const struct code_frame *caller; // the next line of the user's, in another function; or NULL
    struct module *caller_module;
};

struct data_origin origin_of(const struct tallied_object *object);
// The variable that gets the memory, which the caller frees. NULL if the source does not tell.
char *origin_variable(const struct data_origin *origin, const struct source_choice *sources);
