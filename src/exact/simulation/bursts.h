// Takes a thread into and out of bursts of simulation, at the times of simulate/schedule.h.
//
// Only a busy thread takes part, which its CPU timer shows. At a tick shortly before a burst, it
// sets a timer for the burst's very start, so that all threads slow down together. That timer is
// never left running through a system call, which it could cut short; a thread that comes out of
// one looks at the clock instead. In a burst the thread runs traced fragments, and returns to the
// dispatcher whenever its trace is full, which is also where it sees that the burst is over.
#pragma once

#include <signal.h>

#include "exact/thread.h"

// A thread of a full simulation is in one burst for all of its life.
void bursts_begin_thread(struct thread *thread);
void bursts_end_thread(struct thread *thread);

// In the signal handler. If either sets `is_due`, the thread must go to the dispatcher.
void bursts_tick(struct thread *thread);
// False if the signal is not from the thread's timer for a burst.
bool bursts_take_signal(struct thread *thread, const siginfo_t *info);
// From any thread of the group.
void bursts_stop_timer(struct thread *thread);

// These may set `is_due` too.
void bursts_replay_full_trace(struct thread *thread);
void bursts_leave_kernel(struct thread *thread, uint64_t ticks);

// With the thread outside the code cache: begins or ends a burst, as the clock says.
void bursts_switch(struct thread *thread);

// As the image ends, or is asked for a report: adds the bursts that are under way to the ledger.
void bursts_publish_all(struct thread *self);

// Samples from a burst would show what is slow to simulate, so none is taken. The thread's record
// has the CPU time that they would have stood for; this brings that up to date with the total.
bool bursts_hide_samples(const struct thread *thread);
void bursts_note_cpu_time(struct thread *thread);
