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

// Of `struct frame` in resumed_call.c.
#define RESUMED_FRAME_PC 56
#define RESUMED_FRAME_ON_TIMEOUT 64
#define RESUMED_FRAME_SIZE 176

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "exact/objects/state.h"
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
    SYSCALL_SIZE = 2,
    RETURN_CACHE_SIZE = 256, // by the low byte of the return address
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
    uint64_t *trace;  // where traced code writes next
    uint32_t listing; // the counter that was last on its way onto the list of `counts`
    struct count_source counts;
    uint8_t set_bits[4][256]; // among a byte's low 1, 2, 4 and 8, since popcnt changes the flags
    const void *return_cache[RETURN_CACHE_SIZE]; // see return_cache.h
    // These two: exact/objects/allocations.h
    uint64_t awaited_slot; // the stack pointer at the start of the call that has been caught, or 0
    int32_t allocation_countdowns[SIZE_CLASSES];
};

_Static_assert(offsetof(struct context, registers) == CONTEXT_REGISTERS, "");
_Static_assert(offsetof(struct context, registers.flags) == CONTEXT_FLAGS, "");
_Static_assert(offsetof(struct context, self) == CONTEXT_SELF, "");
_Static_assert(offsetof(struct context, stack) == CONTEXT_STACK, "");
_Static_assert(offsetof(struct context, jump) == CONTEXT_JUMP, "");
_Static_assert(offsetof(struct context, attention) == CONTEXT_ATTENTION, "");

// The thread's slot follows the context, and has the counters at a fixed distance from it.
enum {
    CONTEXT_SIZE = 20 << 10,
    CONTEXT_COUNTERS = CONTEXT_SIZE + (640 << 10),
};

void context_finish_call(void);
_Noreturn void context_sigreturn(const void *ucontext);
// `frame` is a struct departure_frame (signal_frame.c).
_Noreturn void context_unmap_and_leave(uint64_t start, uint64_t size, uint64_t frame,
                                       int *remaining);

#endif
