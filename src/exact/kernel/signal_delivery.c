// A thread keeps one noted signal of each number, and further ones stay queued in the kernel. Once
// the thread has the program's own state again, a frame is pushed on the program's stack for each
// signal that its mask lets through, and the thread goes on in the translated handler. Signals that
// have become blocked meanwhile are sent again, so that the kernel holds them. A fault that has no
// handler ends the process natively, which leaves a true core dump.
#include "exact/kernel/signal_delivery.h"

#include "base/raw_syscall.h"
#include "exact/arch.h"
#include "exact/dispatch.h"
#include "exact/kernel/signal_actions.h"
#include "exact/native.h"

void signal_set_kernel_mask(uint64_t mask)
{
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

bool signal_try_kernel_mask(uint64_t mask)
{
    const uint64_t arguments[6] = {SIG_SETMASK, (uint64_t)&mask, 0, sizeof mask};
    return context_syscall(SYS_rt_sigprocmask, arguments) == 0;
}

void signal_restore_kernel_mask(const struct thread *thread)
{
    signal_set_kernel_mask(thread->signals.blocked & ~OWN_SIGNALS);
}

void signal_unblock_faults(void)
{
    const uint64_t faults = OWN_FAULTS;
    raw_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &faults, NULL, sizeof faults);
}

void signal_return_to_kernel(const struct thread *thread, const siginfo_t *info)
{
    raw_syscall(SYS_rt_tgsigqueueinfo, thread->group->pid, thread->tid, info->si_signo, info);
}

void signal_note(struct thread *thread, const siginfo_t *info)
{
    struct thread_signals *signals = &thread->signals;
    uint64_t bit = SIGNAL_BIT(info->si_signo);
    if (!(signals->pending & bit)) {
        signals->infos[info->si_signo - 1] = *info;
        __atomic_fetch_or(&signals->pending, bit, __ATOMIC_RELEASE);
    } else if (!(bit & OWN_SIGNALS)) {
        signal_return_to_kernel(thread, info);
    }
}

// In the kernel's order: the signals of faults first, and otherwise the lowest.
static siginfo_t take_next(struct thread_signals *signals, uint64_t among)
{
    int index = __builtin_ctzl(among & FAULT_SIGNALS ? among & FAULT_SIGNALS : among);
    siginfo_t info = signals->infos[index];
    __atomic_fetch_and(&signals->pending, ~(UINT64_C(1) << index), __ATOMIC_ACQ_REL);
    return info;
}

void signal_return_pending_to_kernel(struct thread *thread, uint64_t signals)
{
    for (uint64_t left = thread->signals.pending & signals; left; left &= left - 1) {
        siginfo_t info = take_next(&thread->signals, left);
        signal_return_to_kernel(thread, &info);
    }
}

static uint64_t mask_in_force(const struct thread_signals *signals)
{
    return signals->waiting ? signals->wait_mask : signals->blocked;
}

static uint64_t deliverable(const struct thread_signals *signals)
{
    return __atomic_load_n(&signals->pending, __ATOMIC_ACQUIRE) & ~mask_in_force(signals);
}

bool signal_is_deliverable(const struct thread *thread)
{
    return thread->signals.has_fault || deliverable(&thread->signals);
}

static void force_segmentation_fault(struct thread *thread)
{
    thread->signals.fault.info = (siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL};
    thread->signals.fault.names_pc = false;
    thread->signals.has_fault = true;
}

static void deliver(struct thread *thread, const siginfo_t *info, bool is_fault)
{
    struct thread_signals *signals = &thread->signals;
    uint64_t bit = SIGNAL_BIT(info->si_signo), mask = mask_in_force(signals);
    struct kernel_action action = signal_actions_take(thread->group->actions, info->si_signo);
    if (is_fault && (action.handler <= ACTION_IGNORE || (mask & bit)))
        native_die(thread, info);
    if (action.handler == ACTION_DEFAULT && (bit & ALWAYS_CAUGHT))
        native_die(thread, info);
    // Another thread has removed the handler since the signal was caught.
    if (action.handler == ACTION_DEFAULT)
        signal_return_to_kernel(thread, info);
    if (action.handler <= ACTION_IGNORE)
        return;
    if (!signal_frame_push(thread, info, &action)) {
        force_segmentation_fault(thread);
        if (info->si_signo == SIGSEGV)
            native_die(thread, &signals->fault.info);
        return;
    }
    signals->paused_call.next_pc = 0;
    signals->waiting = false;
    signals->blocked = mask | action.mask | (action.flags & SA_NODEFER ? 0 : bit);
    signals->blocked &= ~UNBLOCKABLE_SIGNALS;
}

void signal_deliver(struct thread *thread)
{
    struct thread_signals *signals = &thread->signals;
    thread->settled = false;
    while (!thread->resume && signal_is_deliverable(thread)) {
        bool is_fault = signals->has_fault;
        siginfo_t info = is_fault ? signals->fault.info : take_next(signals, deliverable(signals));
        if (is_fault && signals->fault.names_pc)
            info.si_addr = (void *)thread->pc;
        signals->has_fault = false;
        deliver(thread, &info, is_fault);
    }
    signals->waiting = false;
    signal_restore_kernel_mask(thread);
    signal_return_pending_to_kernel(thread, signals->blocked & ~OWN_SIGNALS);
}

long signal_return(struct thread *thread)
{
    // One that was caught now would be overtaken by the next of its number.
    uint64_t held = signal_actions_hold_mask(thread->group->actions) | thread->signals.blocked;
    if (!signal_try_kernel_mask(held & ~OWN_FAULTS))
        return SYSCALL_POSTPONED;
    thread->settled = false;
    thread->resume = NULL;
    signal_frame_pop(thread);
    force_segmentation_fault(thread);
    thread->context.attention = true;
    dispatch_continue(thread);
}
