// The other way to make the program's file the process's executable (see start/executable.h), for
// systems without user namespaces: exec the file, and have a tracer put the translator back in.
#pragma once

#include "exact/start/initial_stack.h"

// Execs `fd`, which must stay open across exec, and starts the translator anew in that image.
// Returns only if the system does not allow it.
void traced_exec(int fd, const char *const *arguments, const char *const *environment);

// For the translator as it starts. If it came by traced_exec, this undoes all that the program
// could notice of that, unmaps what the kernel has loaded, and returns true.
bool traced_exec_finish(const struct initial_stack *stack, int fd);
