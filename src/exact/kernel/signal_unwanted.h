// Signals that reach our handler although the program ignores or blocks them.
//
// We catch the signals of faults whatever the program's action is, and we cannot let the kernel
// block those that we cause ourselves. When somebody sends one, these functions do what the kernel
// would have done, so that no call is interrupted.
#pragma once

#include "exact/kernel/syscalls.h"

// From our handler, for a signal that is no fault. True if it has been dropped or put aside, and
// the thread can go on where it was.
bool signal_absorb(struct thread *thread, const siginfo_t *info);

// A transfer that a signal has cut short cannot be resumed, so these signals are blocked while one
// is made. Returns them, or 0 if the call needs no such care.
uint64_t signal_shield_for(const struct thread *thread, const struct syscall *call);

// rt_sigtimedwait, which also takes the signals that have been put aside.
long signal_take_call(struct thread *thread, const struct syscall *call);
