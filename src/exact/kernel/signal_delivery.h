// Delivers the signals that our handler has noted, as the kernel would have.
#pragma once

#include "exact/thread.h"

// Keeps a signal that our handler has caught until it can be delivered.
void signal_note(struct thread *thread, const siginfo_t *info);
bool signal_is_deliverable(const struct thread *thread);
// If any is deliverable, the thread must be out of the code cache. Lets further signals come.
void signal_deliver(struct thread *thread);
// The program's handler has returned.
long signal_return(struct thread *thread);

void signal_set_kernel_mask(uint64_t mask);
// The same, or false if a signal has to be delivered first.
bool signal_try_kernel_mask(uint64_t mask);
// Gives the kernel the program's mask, but for our own signals.
void signal_restore_kernel_mask(const struct thread *thread);
void signal_unblock_faults(void);
// The signal must be blocked in the kernel, where it then waits.
void signal_return_to_kernel(const struct thread *thread, const siginfo_t *info);
void signal_return_pending_to_kernel(struct thread *thread, uint64_t signals);
