// Keeps the translator's memory from using up the program's limits; see loader/memory_limits.h.
#pragma once

#include "exact/thread.h"

long limit_lock_all_call(const struct syscall *call);

// These go native if the program has been refused memory that it would have had in a bare run. It
// then makes the call, or runs the instruction, again.
void limit_check_result(const struct syscall *call, long result);
void limit_check_fault(struct thread *thread);
