// Gives the translator's memory back to a process that goes native.
#pragma once

#include "exact/thread.h"

// All but the threads' stacks, once every other thread of the process has stopped for good. False
// if something is still in use.
bool give_back_shared_memory(struct thread *self);
// After that: frees the thread's own memory too, and goes on natively. Returns if it cannot.
void give_back_stack_and_leave(struct thread *thread);
