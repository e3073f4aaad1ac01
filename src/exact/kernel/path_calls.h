// System calls on paths, which may lead to a running program or to its memory.
#pragma once

#include "exact/kernel/syscalls.h"

long path_call(struct thread *thread, struct syscall *call);
// The process has started this child.
void path_calls_note_child(int32_t pid);
