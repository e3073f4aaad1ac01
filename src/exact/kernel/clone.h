// System calls that start and end threads and processes.
#pragma once

#include "exact/kernel/syscalls.h"

// The group of the process that the ledger describes.
extern struct thread_group main_group;

long clone_call(struct thread *thread, const struct syscall *call);
_Noreturn void clone_child_start(struct thread *child);

// Returns only if the call is postponed.
long exit_call(struct thread *thread, const struct syscall *call);
