// Answers libfathom's questions; see loader/monitor_call.h.
#pragma once

#include "exact/kernel/syscalls.h"

long library_call(struct thread *thread, const struct syscall *call);
