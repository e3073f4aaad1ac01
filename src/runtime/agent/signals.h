// The sampling signal, and the stacks that it is delivered on.
//
// A signal frame takes kilobytes, which a small thread or coroutine stack may not have. So every
// thread has an alternate stack: the program's, or else one of ours that it is not told about.
#pragma once

#include <signal.h>

// Installs the handler, or puts it back in front of the one that glibc installs for itself.
void signals_claim(void);

// For the calling thread.
void signals_lend_stack(void *stack, size_t size);
void signals_take_stack_back(void);
