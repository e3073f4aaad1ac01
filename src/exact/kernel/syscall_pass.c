// Makes a call for the program so that it cannot tell that signals of ours have come meanwhile.
#include <errno.h>

#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "exact/kernel/signal_actions.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/kernel/signal_unwanted.h"
#include "exact/kernel/syscalls.h"
#include "exact/kernel/timeouts.h"
#include "exact/program_memory.h"
#include "exact/sampler.h"

// The program must not notice a signal that was not for it. Closing cannot be repeated.
static bool is_needless_interruption(const struct thread *thread, const struct syscall *call,
                                     long result)
{
    return result == -EINTR && thread->signals.interrupted && !signal_is_deliverable(thread) &&
           call->number != SYS_close;
}

// These fail with EINTR after any handler, even one that has SA_RESTART.
static bool is_never_restarted(long number)
{
    static const uint16_t numbers[] = {
        SYS_pause,     SYS_rt_sigsuspend,   SYS_rt_sigtimedwait, SYS_poll,        SYS_ppoll,
        SYS_select,    SYS_pselect6,        SYS_epoll_wait,      SYS_epoll_pwait, SYS_epoll_pwait2,
        SYS_nanosleep, SYS_clock_nanosleep, SYS_semop,           SYS_semtimedop,  SYS_msgrcv,
        SYS_msgsnd,    SYS_io_getevents};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i] == number)
            return true;
    }
    return false;
}

// Goes on with the call until it ends, or the dispatcher is needed.
static long resume(struct thread *thread, const struct syscall *call, uint64_t began_ns)
{
    long result;
    do {
        thread->signals.interrupted = false;
        result = timeouts_resume(call, began_ns, program_read, context_syscall);
    } while (is_needless_interruption(thread, call, result));
    // A handler that runs between two tries has interrupted the call.
    if (result == SYSCALL_POSTPONED && signal_is_deliverable(thread) &&
        is_never_restarted(call->number))
        result = -EINTR;
    thread->signals.paused_call =
        (struct paused_call){result == SYSCALL_POSTPONED ? thread->pc : 0, began_ns};
    return result;
}

static long make_whole_call(struct thread *thread, const struct syscall *call)
{
    if (thread->signals.paused_call.next_pc == thread->pc)
        return resume(thread, call, thread->signals.paused_call.began_ns);
    thread->signals.interrupted = false;
    long result = context_syscall(call->number, call->arguments);
    return is_needless_interruption(thread, call, result)
               ? resume(thread, call, timeouts_time_of(thread->sampler.entered_kernel))
               : result;
}

static long make_shielded_call(struct thread *thread, const struct syscall *call, uint64_t shield)
{
    uint64_t usual = thread->signals.blocked & ~OWN_SIGNALS;
    thread->signals.shielded = true;
    long result =
        signal_try_kernel_mask(usual | shield) ? make_whole_call(thread, call) : SYSCALL_POSTPONED;
    // If a signal has come, the others must wait until the dispatcher has delivered it.
    if (!signal_try_kernel_mask(usual))
        signal_unblock_faults();
    thread->signals.shielded = false;
    return result;
}

long syscall_pass(struct thread *thread, const struct syscall *call)
{
    uint64_t shield = signal_shield_for(thread, call);
    sampler_enter_kernel(thread);
    long result = shield ? make_shielded_call(thread, call, shield) : make_whole_call(thread, call);
    sampler_leave_kernel(thread);
    return result;
}
