// System calls on a thread's signal mask and alternate stack, which the program sees as its own.
#pragma once

#include "exact/kernel/syscalls.h"

long signal_mask_call(struct thread *thread, const struct syscall *call);
// The kernel does not know of those that we hold back.
long signal_pending_call(struct thread *thread, const struct syscall *call);
// A call that waits under a mask of its own.
long signal_wait_call(struct thread *thread, const struct syscall *call);
long signal_stack_call(struct thread *thread, const struct syscall *call);

bool signal_stack_holds(const struct thread *thread, uint64_t stack_pointer);
// As sigaltstack would, for a thread with its present stack pointer.
long signal_stack_set(struct thread *thread, stack_t stack);

#define SS_DISARMS (1U << 31) // SS_AUTODISARM
