// The dispatcher: where a thread goes when translated code cannot go on by itself.
#pragma once

#include "exact/thread.h"

// By the exit that the context names.
_Noreturn void dispatch_exit(struct thread *thread);
// By an indirect branch whose target the thread's table lacks.
_Noreturn void dispatch_lookup(struct thread *thread);
// Delivers signals, and runs the program from where the thread says that it is.
_Noreturn void dispatch_continue(struct thread *thread);
