// The part of a thread's state that translated code and switch.S address through GS.
#pragma once

#define CONTEXT_SPILLS 0
#define CONTEXT_REGISTERS 128
#define CONTEXT_FLAGS 256
#define CONTEXT_SELF 264
#define CONTEXT_STACK 272
#define CONTEXT_JUMP 280
#define CONTEXT_ATTENTION 288

// What context_syscall gives instead of making the call, when a signal must be delivered first.
#define SYSCALL_POSTPONED (-513)

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ledger/tracked_counters.h"

// In the order of their encoding.
enum reg {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    REG_COUNT
};

enum {
    FLAG_TRAP = 1 << 8,
    FLAG_DIRECTION = 1 << 10,
    FLAG_RESUME = 1 << 16,
    RED_ZONE = 128,
    LOOKUP_SLOTS = 1 << 16,
};

// The program's registers, while its thread is in the dispatcher.
struct registers {
    uint64_t of[REG_COUNT];
    uint64_t flags;
};

struct context {
    uint64_t spills[REG_COUNT]; // a register that inserted code has borrowed
    struct registers registers;
    struct context *self;
    void *stack;          // the top of the dispatcher's
    uint64_t jump;        // where context_resume goes
    uint32_t attention;   // a signal has come: the dispatcher must look before the program goes on
    uint32_t exit_offset; // how an exit's stub names the exit
    uint64_t exit_base;
    uint64_t units_before; // a counter's value, until the instruction that adds to it completes
    uint64_t mask;
    uint32_t listing; // the counter that was last on its way onto the list of `counts`
    struct count_source counts;
    uint8_t set_bits[4][256]; // among a byte's low 1, 2, 4 and 8, since popcnt changes the flags
};

_Static_assert(offsetof(struct context, registers) == CONTEXT_REGISTERS, "");
_Static_assert(offsetof(struct context, registers.flags) == CONTEXT_FLAGS, "");
_Static_assert(offsetof(struct context, self) == CONTEXT_SELF, "");
_Static_assert(offsetof(struct context, stack) == CONTEXT_STACK, "");
_Static_assert(offsetof(struct context, jump) == CONTEXT_JUMP, "");
_Static_assert(offsetof(struct context, attention) == CONTEXT_ATTENTION, "");

// After the context, at fixed distances from it: where indirect branches go, by the low 16 bits of
// their target, and then the counters.
enum {
    CONTEXT_LOOKUP = 16 << 10,
    CONTEXT_COUNTERS = CONTEXT_LOOKUP + LOOKUP_SLOTS * sizeof(uint64_t),
};

// Translated code jumps to these. They save the registers and call the dispatcher.
void context_leave_by_exit(void);
void context_leave_by_lookup(void);

// Calls dispatch_continue on an empty stack.
_Noreturn void context_redispatch(void);
// Loads the registers and jumps, or redispatches if attention is needed. Until its end it changes
// nothing in the context, so a signal handler may send it back.
_Noreturn void context_resume(void);
extern const char context_resume_end[];

// Makes the call with the arguments in the program's registers, unless attention is needed. A
// handler that interrupts it before the call is done sends it to context_syscall_postponed.
long context_syscall(long number, const uint64_t arguments[6]);
extern const char context_syscall_done[], context_syscall_postponed[];

// Returns the bytes not copied. A fault in context_copy_step is sent to context_copy_done.
size_t context_copy(void *to, const void *from, size_t size);
extern const char context_copy_step[], context_copy_done[];

// Makes a clone call whose child shares memory. It continues in clone_child_start on its own stack.
long context_clone(long number, const uint64_t arguments[6], struct context *child);
// Clears `*busy`, after which the stack is another thread's, and ends the thread.
_Noreturn void context_exit(int *busy, long number, long status);
_Noreturn void context_sigreturn(const void *ucontext);

void context_signal_entry(void);
void context_signal_return(void);

#endif
