// Who started whom, among living processes.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// 0 if there is none, or the process is gone.
pid_t ancestry_parent(pid_t pid);
bool ancestry_includes(pid_t pid, pid_t ancestor);
