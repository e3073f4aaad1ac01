// Tells from a program's file whether it marks regions, before it starts.
#pragma once

#include <stdbool.h>

// `name` is searched for as the program is. What a script or a plug-in will do is not known.
bool program_marks_regions(const char *name);
