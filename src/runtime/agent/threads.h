// Gives each thread a record, a ring and a timer on its own CPU clock.
//
// Such a timer fires as the thread returns to user mode, never while it is in a system call, so no
// call is interrupted. exec deletes it, with any tick that is pending.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

void threads_start_main(void);
// That of the calling thread's record, or LEDGER_NONE.
uint32_t threads_own_number(void);
// For the signal handler.
void threads_sample(const ucontext_t *context);

// The rest are called with the agent's lock held.
size_t threads_count(void);
// Brings the CPU time of every thread's record up to date.
void threads_update_all(void);
void threads_stop_all(void);
// The same, and waits until no thread writes to its ring.
void threads_stop_sampling(void);
// Deletes all timers for good, and says whether there were any.
bool threads_give_up_timers(void);
// Does that if RLIMIT_SIGPENDING has become tight.
void threads_check_signal_limit(void);
// In the child of a fork: before and after it gets a ledger of its own.
void threads_forget_all(void);
void threads_resume_after_fork(void);
