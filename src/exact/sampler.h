// Takes stack samples of a translated thread, with the program's own addresses and registers.
#pragma once

#include "exact/thread.h"

void sampler_start(struct thread *thread);
void sampler_stop(struct thread *thread);

// Deletes the timers of all the group's threads for good, and says whether there were any.
bool sampler_give_way(struct thread *self);
// Gives way if RLIMIT_SIGPENDING has become tight.
void sampler_check_limit(struct thread *thread);
bool sampler_owns(const struct thread *thread, const siginfo_t *info);
// At each signal of the timer.
bool sampler_tick_is_sample(struct thread *thread);
void sampler_take(struct thread *thread, enum sample_kind kind, const struct registers *registers,
                  uint64_t pc);

// Around a system call: once calls have lasted a period in sum, the last of them is sampled.
void sampler_enter_kernel(struct thread *thread);
void sampler_leave_kernel(struct thread *thread);

// As the image ends: accounts for the time of all its threads, and samples those that still wait.
void sampler_finish_all(struct thread *self);
