// The threads that a runtime starts for its own chores, such as Open MPI's progress threads.
#pragma once

#include "profile/reader.h"

// By thread id: whether all of its samples are of a function that a runtime's library started it
// in, and none reach the program. The caller frees the result.
bool *helper_threads_find(const struct profile *profile);
