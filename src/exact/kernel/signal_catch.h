// Our handler for every signal. It only notes the signal and steers the thread to the dispatcher,
// which delivers it.
#pragma once

#include <signal.h>

#include "exact/arch.h"

void signal_caught(int number, const siginfo_t *info, struct kernel_ucontext *interrupted);
