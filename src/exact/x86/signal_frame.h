// Signal frames on the program's stack, laid out as the kernel's are and with the program's own
// addresses, so that handlers, unwinders and a native sigreturn can all use them.
#pragma once

#include "exact/kernel/signal_actions.h"

struct kernel_ucontext {
    uint64_t flags;
    uint64_t link;
    stack_t stack;
    greg_t registers[NGREG];
    struct _fpstate *vector_state;
    uint64_t reserved[8];
    uint64_t mask;
};

struct registers signal_frame_registers(const struct kernel_ucontext *context);
// Frames are built after the pattern of the last that the kernel gave this thread.
void signal_frame_learn_layout(struct thread *thread, const struct kernel_ucontext *context);

// Leaves the thread at the start of the handler. False if the stack cannot be written.
bool signal_frame_push(struct thread *thread, const siginfo_t *info,
                       const struct kernel_action *action);
// Goes on from the frame at the program's stack pointer. Returns only if that is unreadable.
void signal_frame_pop(struct thread *thread);

// Gives the thread the program's registers, mask and alternate stack in one step.
_Noreturn void signal_frame_jump_native(struct thread *thread);
