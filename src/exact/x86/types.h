// The types and constants that exact/arch.h asks of a back end, for x86-64.
#pragma once

#include <signal.h>

#include "exact/x86/context.h"
#include "exact/x86/instruction.h"

#define STACK_POINTER RSP
#define FIRST_ARGUMENT RDI
#define SECOND_ARGUMENT RSI
#define THIRD_ARGUMENT RDX
#define RESULT_REGISTER RAX
#define REPEAT_REGISTER RCX // the steps that a string instruction has left

// An indirect branch borrows these. `loop` and `jrcxz` test RCX without touching the flags.
#define LOOKUP_TARGET R11
#define LOOKUP_SCRATCH RCX
#define LOOKUP_REGISTERS (1U << LOOKUP_TARGET | 1U << LOOKUP_SCRATCH)

struct kernel_ucontext {
    uint64_t flags;
    uint64_t link;
    stack_t stack;
    greg_t registers[NGREG];
    struct _fpstate *vector_state;
    uint64_t reserved[8];
    uint64_t mask;
};

// What a handler is told of a fault, beyond its siginfo.
struct fault_details {
    greg_t trap;
    greg_t error;
    greg_t address;
};

// How the kernel lays out the vector registers in a signal frame.
struct vector_layout {
    struct _fpx_sw_bytes xsave;
};
