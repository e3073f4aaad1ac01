// Stops the other threads of a native process, each inside a signal handler, unnoticed by them.
#pragma once

#include "exact/kernel/signal_actions.h"

// It lies on the thread's stack.
struct stopped_thread {
    struct stopped_thread *next;
    bool has_context_register;
    struct kernel_ucontext *context; // where it goes on
    struct paused_call call;
    struct thread *thread; // for the caller
};

// False, with the cause, if they cannot all be translated. Either way, world_resume follows.
bool world_stop(struct stopped_thread **stopped, enum ledger_note_kind *obstacle);
void world_resume(void);
