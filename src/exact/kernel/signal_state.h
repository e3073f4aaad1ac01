// The program's view of signals, which differs from the kernel's.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "exact/arch.h"

enum {
    SIGNAL_COUNT = 64
};
enum {
    ACTION_DEFAULT,
    ACTION_IGNORE
};

struct kernel_action {
    uint64_t handler;
    uint64_t flags;
    uint64_t restorer;
    uint64_t mask;
};

struct signal_actions {
    uint64_t caught;  // by our handler; for the rest, the kernel has the program's own action
    uint64_t ignored; // by the program, among those that are caught
    struct kernel_action of[SIGNAL_COUNT];
};

// A call that we have interrupted, and that the program is about to make again.
struct paused_call {
    uint64_t next_pc; // after its instruction; 0 if there is none
    uint64_t began_ns;
};

struct thread_signals {
    uint64_t blocked;
    uint64_t wait_mask; // of a call such as sigsuspend, while `waiting`
    uint64_t awaited;   // those of our own signals that its sigtimedwait is waiting for
    uint64_t pending;   // caught, but not delivered to the program yet
    bool waiting;
    bool interrupted;       // our handler has run since this was cleared
    bool shielded;          // the kernel blocks faults for now; see signal_shield_for
    bool has_spare_request; // see native_request_stop
    bool has_fault;
    struct paused_call paused_call;
    stack_t alternate_stack; // the kernel has ours
    struct vector_layout layout;
    struct {
        siginfo_t info;
        struct fault_details details;
        bool names_pc; // its address is that of the instruction
    } fault;
    siginfo_t infos[SIGNAL_COUNT];
};
