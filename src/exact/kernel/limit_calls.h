// Keeps the translator's memory and timers from using up the program's limits; see
// loader/memory_limits.h and ledger/sample_timer.h.
#pragma once

#include "exact/thread.h"

long limit_lock_all_call(const struct syscall *call);

// These go native if the program has been refused memory that it would have had in a bare run. It
// then makes the call, or runs the instruction, again.
void limit_check_result(const struct syscall *call, long result);
void limit_check_fault(struct thread *thread);

// setrlimit and prlimit.
long limit_set_call(struct thread *thread, const struct syscall *call);
// A call that makes a timer or queues a signal.
long limit_queueing_call(struct thread *thread, const struct syscall *call);
