// Delivers the signals that our handler has noted, as the kernel would have.
#pragma once

#include "exact/thread.h"

bool signal_is_deliverable(const struct thread *thread);
// If any is deliverable, the thread must be out of the code cache. Lets further signals come.
void signal_deliver(struct thread *thread);
// The program's handler has returned.
_Noreturn void signal_return(struct thread *thread);

void signal_set_kernel_mask(uint64_t mask);
// The signal must be blocked in the kernel, where it then waits.
void signal_return_to_kernel(const struct thread *thread, const siginfo_t *info);
void signal_return_pending_to_kernel(struct thread *thread, uint64_t signals);
