// data/runtimes.txt, as it is read outside the measured process: the one list of the libraries of
// parallel runtimes.
#pragma once

#include "base/error.h"
#include "catalog/names.h"

// Adds a shell pattern for the file names of each library. They are the arena's.
MUST_USE struct error *runtime_libraries_read(struct arena *arena, name_list *patterns);
