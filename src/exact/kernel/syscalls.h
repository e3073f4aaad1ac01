// Makes the program's system calls, and sees to those that concern the translator.
#pragma once

#include "exact/thread.h"

// The thread's `resume` is before the instruction, and its `pc` after it.
void syscall_perform(struct thread *thread);
// The same for a call that neither blocks nor concerns us, so that the thread may stay in the code
// cache. False if it is another, or is still to be made.
bool syscall_perform_if_harmless(struct thread *thread);

// Makes the call. The result is SYSCALL_POSTPONED if a signal handler must run first.
long syscall_pass(struct thread *thread, const struct syscall *call);
// Moves the thread past the instruction, unless the call was postponed. Until then, going native
// makes the program repeat the call.
void syscall_complete(struct thread *thread, long result);
