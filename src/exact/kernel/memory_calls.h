// System calls that can add, remove or change code.
#pragma once

#include "exact/kernel/syscalls.h"

long memory_call(struct thread *thread, const struct syscall *call);

// Writing to /proc/self/mem changes even read-only code, as Julia's compiler does.
void memory_watch_writes(void);
long memory_write_call(struct thread *thread, const struct syscall *call);
