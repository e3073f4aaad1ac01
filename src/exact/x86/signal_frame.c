// Builds and takes down the frames of the program's signal handlers, as the kernel would.
#include "base/macros.h"

#include "base/raw_syscall.h"
#include "exact/kernel/signal_actions.h"
#include "exact/kernel/signal_calls.h"
#include "exact/program_memory.h"
#include <sys/uio.h>

enum {
    CONTEXT_KINDS = 7, // has XSAVE state and a stack segment, which is restored strictly
    CODE_SEGMENT = 0x33,
    STACK_SEGMENT = 0x2b,
    XSAVE_ALIGNMENT = 64,
    XSAVE_CAPACITY = 16 << 10,
    XSAVE_LAYOUT_OFFSET = 464,
    XSAVE_X87_AND_SSE = 3,
    XSAVE_PROTECTION_KEYS = 1 << 9,
    INITIAL_MXCSR = 0x1f80,
};

struct frame {
    uint64_t return_address;
    struct kernel_ucontext context;
    siginfo_t info;
};

union vector_state {
    _Alignas(XSAVE_ALIGNMENT) struct _xstate fields;
    uint8_t bytes[XSAVE_CAPACITY];
};

static const uint8_t place_of[REG_COUNT] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                            REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                            REG_R12, REG_R13, REG_R14, REG_R15};

// For a thread that must go native without having had a signal.
static struct _fpx_sw_bytes latest_layout;

struct registers interrupted_registers(const struct kernel_ucontext *context)
{
    struct registers registers = {.flags = (uint64_t)context->registers[REG_EFL]};
    for (unsigned reg = 0; reg < REG_COUNT; reg++)
        registers.of[reg] = (uint64_t)context->registers[place_of[reg]];
    return registers;
}

void signal_frame_learn_layout(struct thread *thread, const struct kernel_ucontext *context)
{
    memcpy(&thread->signals.layout.xsave, (const char *)context->vector_state + XSAVE_LAYOUT_OFFSET,
           sizeof thread->signals.layout.xsave);
    if (!latest_layout.magic1)
        latest_layout = thread->signals.layout.xsave;
}

// The dispatcher never changes the vector registers, so they are still the program's.
static struct _fpx_sw_bytes save_vector_state(const struct thread *thread,
                                              union vector_state *state)
{
    const uint32_t end_magic = FP_XSTATE_MAGIC2;
    struct _fpx_sw_bytes layout =
        thread->signals.layout.xsave.magic1 ? thread->signals.layout.xsave : latest_layout;
    memset(state, 0, offsetof(struct _xstate, ymmh));
    if (layout.magic1 != FP_XSTATE_MAGIC1) {
        __asm__ volatile("fxsave64 %0" : "+m"(*state));
        return (struct _fpx_sw_bytes){.extended_size = sizeof state->fields.fpstate};
    }
    __asm__ volatile("xsave64 %0"
                     : "+m"(*state)
                     : "a"((uint32_t)layout.xstate_bv), "d"((uint32_t)(layout.xstate_bv >> 32)));
    state->fields.xstate_hdr.xstate_bv |= XSAVE_X87_AND_SSE;
    memcpy(state->bytes + XSAVE_LAYOUT_OFFSET, &layout, sizeof layout);
    memcpy(state->bytes + layout.xstate_size, &end_magic, sizeof end_magic);
    return layout;
}

// A handler starts with the vector state of a new process.
static void reset_vector_state(union vector_state *state, struct _fpx_sw_bytes layout)
{
    uint64_t parts = layout.xstate_bv & ~(uint64_t)XSAVE_PROTECTION_KEYS;
    state->fields.xstate_hdr.xstate_bv = 0;
    state->fields.fpstate.mxcsr = INITIAL_MXCSR;
    if (parts)
        __asm__ volatile("xrstor64 %0" ::"m"(*state), "a"((uint32_t)parts),
                         "d"((uint32_t)(parts >> 32)));
    else
        __asm__ volatile("fninit; ldmxcsr %0" ::"m"(state->fields.fpstate.mxcsr));
}

static struct kernel_ucontext describe(const struct thread *thread, uint64_t vector_state)
{
    const struct thread_signals *signals = &thread->signals;
    struct kernel_ucontext context = {
        .flags = CONTEXT_KINDS,
        .stack = signals->alternate_stack,
        .vector_state = (struct _fpstate *)vector_state,
        .mask = signals->blocked,
    };
    for (unsigned reg = 0; reg < REG_COUNT; reg++)
        context.registers[place_of[reg]] = (greg_t)thread->context.registers.of[reg];
    context.registers[REG_RIP] = (greg_t)thread->pc;
    context.registers[REG_EFL] = (greg_t)thread->context.registers.flags;
    context.registers[REG_CSGSFS] = CODE_SEGMENT | (greg_t)STACK_SEGMENT << 48;
    context.registers[REG_TRAPNO] = signals->fault.details.trap;
    context.registers[REG_ERR] = signals->fault.details.error;
    context.registers[REG_CR2] = signals->fault.details.address;
    context.registers[REG_OLDMASK] = (greg_t)signals->blocked;
    return context;
}

bool signal_frame_push(struct thread *thread, const siginfo_t *info,
                       const struct kernel_action *action)
{
    struct registers *registers = &thread->context.registers;
    stack_t *alternate = &thread->signals.alternate_stack;
    uint64_t top = registers->of[RSP] - RED_ZONE;
    bool on_alternate = signal_stack_holds(thread, registers->of[RSP]);
    if ((action->flags & SA_ONSTACK) && alternate->ss_size && !signal_stack_holds(thread, top)) {
        top = (uint64_t)alternate->ss_sp + alternate->ss_size;
        on_alternate = true;
    }
    union vector_state state;
    struct _fpx_sw_bytes layout = save_vector_state(thread, &state);
    uint64_t state_address = ALIGN_DOWN(top - layout.extended_size, XSAVE_ALIGNMENT);
    uint64_t address = ALIGN_DOWN(state_address - sizeof(struct frame), 16) - sizeof(uint64_t);
    struct frame frame = {action->restorer, describe(thread, state_address), *info};
    if ((on_alternate && address <= (uint64_t)alternate->ss_sp) ||
        !program_write(state_address, &state, layout.extended_size) ||
        !program_write(address, &frame, sizeof frame))
        return false;

    reset_vector_state(&state, layout);
    if (alternate->ss_flags & SS_DISARMS)
        *alternate = (stack_t){.ss_flags = SS_DISABLE};
    registers->of[RSP] = address;
    registers->of[RDI] = (uint64_t)info->si_signo;
    registers->of[RSI] = address + offsetof(struct frame, info);
    registers->of[RDX] = address + offsetof(struct frame, context);
    registers->of[RAX] = 0;
    registers->flags &= ~(uint64_t)(FLAG_DIRECTION | FLAG_RESUME | FLAG_TRAP);
    thread->pc = action->handler;
    return true;
}

// The kernel restores the vector state and the mask, and comes back to the dispatcher.
void signal_frame_pop(struct thread *thread)
{
    struct thread_signals *signals = &thread->signals;
    struct kernel_ucontext context;
    if (!program_read(&context, thread->context.registers.of[RSP], sizeof context))
        return;
    signal_stack_set(thread, context.stack);
    thread->context.registers = interrupted_registers(&context);
    thread->pc = (uint64_t)context.registers[REG_RIP];
    signals->blocked = context.mask & ~UNBLOCKABLE_SIGNALS;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if ((signals->pending & ~signals->blocked) || (context.registers[REG_EFL] & FLAG_TRAP))
        thread->context.attention = true;
    context.registers[REG_RIP] = (greg_t)context_redispatch;
    context.registers[REG_RSP] = (greg_t)thread->context.stack;
    context.registers[REG_EFL] = 0;
    context.stack = thread_signal_stack(thread);
    context.mask = signals->blocked & ~OWN_SIGNALS;
    context_sigreturn(&context);
}

void signal_frame_jump_native(struct thread *thread)
{
    union vector_state state;
    save_vector_state(thread, &state);
    struct kernel_ucontext context = describe(thread, (uint64_t)&state);
    context_sigreturn(&context);
}

// The vector registers are the program's already.
void arch_unmap_and_jump_native(struct thread *thread, struct range memory, int *remaining)
{
    const struct registers *registers = &thread->context.registers;
    struct departure_frame {
        uint64_t mask;
        uint64_t all_but_rsp[REG_COUNT - 1];
        uint64_t flags;
        uint64_t pc;
    } frame = {.mask = thread->signals.blocked, .flags = registers->flags, .pc = thread->pc};
    for (unsigned reg = 0; reg < REG_COUNT - 1; reg++)
        frame.all_but_rsp[reg] = registers->of[reg + (reg >= RSP)];
    // The kernel writes it, since our handler of faults is gone.
    uint64_t address = registers->of[RSP] - RED_ZONE - sizeof frame;
    struct iovec from = {&frame, sizeof frame}, to = {(void *)address, sizeof frame};
    if (raw_syscall(SYS_process_vm_readv, thread->tid, &to, 1, &from, 1, 0) == sizeof frame &&
        raw_syscall(SYS_sigaltstack, &thread->signals.alternate_stack, NULL) == 0)
        context_unmap_and_leave(memory.start, memory.end - memory.start, address, remaining);
}
