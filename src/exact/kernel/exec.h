// Starts the next program under a new translator, or natively if it must be.
#pragma once

#include "exact/kernel/syscalls.h"

long exec_call(struct thread *thread, const struct syscall *call);
