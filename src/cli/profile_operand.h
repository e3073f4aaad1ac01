// The profiles that a command line names.
#pragma once

#include <stddef.h>

// Replaces each path that names an unfinished run with that of its checkpoint, and says so on
// standard error. It also tells if a profile is older than an unfinished run with the same output.
void profile_operands_resolve(char **paths, size_t count);
