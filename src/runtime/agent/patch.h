// Replaces a function inside libc, for libc's own callers too. Interposing execve would miss
// posix_spawn, system, popen and execvp, which all reach it directly.
#pragma once

#include <stdbool.h>

// The old function can no longer be called. Only for a process that has one thread.
bool patch_libc(const char *name, void (*replacement)(void));
