// The timer that makes a thread sample itself.
//
// Each timer counts against the user's RLIMIT_SIGPENDING, as do the program's own timers and queued
// signals. So a process has timers only while that limit is ample, and gives them all up for good
// when it is not, or when the program is refused a timer or a signal.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    NO_TIMER = -1
};

// Whether the limit leaves room for that many timers of ours.
bool sample_timers_fit(uint64_t count);

// Starts a timer on the CPU clock of the calling thread, `tid`, whose signals carry `value`.
// Gives NO_TIMER if the kernel refuses.
int sample_timer_start(int32_t tid, void *value, uint64_t first_ns, uint64_t period_ns);
// From any thread of the process. It leaves NO_TIMER, and says whether there was a timer.
bool sample_timer_stop(int *timer);
