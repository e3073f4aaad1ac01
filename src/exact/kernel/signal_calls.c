// The program's mask and alternate stack are kept in its `struct thread`, and these calls are
// answered from there. The kernel has the same mask except for the signals that we need ourselves,
// and it has our alternate stack, never the program's. A call such as `ppoll` waits under a mask of
// its own, which is read first, since it decides what may be delivered when the wait ends.
#include "exact/kernel/signal_calls.h"

#include <errno.h>

#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "exact/kernel/signal_actions.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/program_memory.h"

static long change_mask(struct thread *thread, int how, uint64_t set)
{
    struct thread_signals *signals = &thread->signals;
    if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
        return -EINVAL;
    uint64_t blocked = how == SIG_BLOCK     ? signals->blocked | set
                       : how == SIG_UNBLOCK ? signals->blocked & ~set
                                            : set;
    if (!signal_try_kernel_mask(blocked & ~OWN_SIGNALS))
        return SYSCALL_POSTPONED;
    signals->blocked = blocked & ~UNBLOCKABLE_SIGNALS;
    // Our handler may put a signal aside at any moment, by what it sees of the mask.
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (signals->pending & ~signals->blocked)
        thread->context.attention = true;
    return 0;
}

long signal_mask_call(struct thread *thread, const struct syscall *call)
{
    uint64_t set, old = thread->signals.blocked;
    if (call->arguments[3] != sizeof set)
        return -EINVAL;
    if (call->arguments[1]) {
        if (!program_read(&set, call->arguments[1], sizeof set))
            return -EFAULT;
        long result = change_mask(thread, (int)call->arguments[0], set);
        if (result != 0)
            return result;
    }
    return !call->arguments[2] || program_write(call->arguments[2], &old, sizeof old) ? 0 : -EFAULT;
}

long signal_pending_call(struct thread *thread, const struct syscall *call)
{
    uint64_t set = 0, size = call->arguments[1];
    long result = raw_syscall(SYS_rt_sigpending, &set, size);
    if (result != 0)
        return result;
    set = (set | thread->signals.pending) & thread->signals.blocked;
    return program_write(call->arguments[0], &set, size) ? 0 : -EFAULT;
}

static uint64_t wait_mask_address(const struct syscall *call)
{
    enum {
        URING_EXTENDED_ARGUMENT = 1 << 3
    };
    uint64_t holder, address;
    switch (call->number) {
    case SYS_rt_sigsuspend:
        return call->arguments[0];
    case SYS_ppoll:
        return call->arguments[3];
    case SYS_pselect6:
    case SYS_io_pgetevents:
        holder = call->arguments[5];
        break;
    default:
        holder = call->arguments[4];
        if (call->number != SYS_io_uring_enter || !(call->arguments[3] & URING_EXTENDED_ARGUMENT))
            return holder;
    }
    return holder && program_read(&address, holder, sizeof address) ? address : 0;
}

long signal_wait_call(struct thread *thread, const struct syscall *call)
{
    struct thread_signals *signals = &thread->signals;
    uint64_t address = wait_mask_address(call);
    signals->waiting = address && program_read(&signals->wait_mask, address, sizeof(uint64_t));
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (signals->waiting && (signals->pending & ~signals->wait_mask & signals->blocked)) {
        thread->context.attention = true;
        return -EINTR;
    }
    long result = syscall_pass(thread, call);
    // The handler that ended the wait runs under its mask.
    signals->waiting &= result == -EINTR && thread->context.attention;
    return result;
}

bool signal_stack_holds(const struct thread *thread, uint64_t stack_pointer)
{
    const stack_t *stack = &thread->signals.alternate_stack;
    return !(stack->ss_flags & SS_DISARMS) &&
           stack_pointer - (uint64_t)stack->ss_sp - 1 < stack->ss_size;
}

long signal_stack_set(struct thread *thread, stack_t stack)
{
    enum {
        KERNEL_LEAST_SIZE = 2048
    };
    unsigned mode = (unsigned)stack.ss_flags & ~SS_DISARMS;
    if (signal_stack_holds(thread, thread->context.registers.of[STACK_POINTER]))
        return -EPERM;
    if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK)
        return -EINVAL;
    if (mode == SS_DISABLE)
        stack = (stack_t){.ss_flags = stack.ss_flags};
    else if (stack.ss_size < KERNEL_LEAST_SIZE)
        return -ENOMEM;
    thread->signals.alternate_stack = stack;
    return 0;
}

long signal_stack_call(struct thread *thread, const struct syscall *call)
{
    stack_t new, old = thread->signals.alternate_stack;
    int state =
        signal_stack_holds(thread, thread->context.registers.of[STACK_POINTER]) ? SS_ONSTACK : 0;
    old.ss_flags = (int)((unsigned)old.ss_flags & SS_DISARMS) | (old.ss_size ? state : SS_DISABLE);
    if (call->arguments[0]) {
        if (!program_read(&new, call->arguments[0], sizeof new))
            return -EFAULT;
        long result = signal_stack_set(thread, new);
        if (result != 0)
            return result;
    }
    return !call->arguments[1] || program_write(call->arguments[1], &old, sizeof old) ? 0 : -EFAULT;
}
