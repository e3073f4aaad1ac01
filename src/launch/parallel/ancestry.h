// Who started whom, among living processes.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// 0 if there is none, or the process is gone.
pid_t ancestry_parent(pid_t pid);

// Names a process among those of all machines. The caller frees it.
char *ancestry_name(pid_t pid);
// Whether this process descends from the one with that name, which may be NULL.
bool ancestry_includes(const char *name);
