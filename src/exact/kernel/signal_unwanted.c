#include "exact/kernel/signal_unwanted.h"

#include <errno.h>
#include <sys/syscall.h>

#include "exact/kernel/signal_actions.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/native.h"
#include "exact/program_memory.h"

// This spares sigtimedwait a look at all threads in nearly every program.
static bool any_put_aside;

static bool wants(const struct thread *thread, uint64_t bit)
{
    const struct thread_signals *signals = &thread->signals;
    return bit &
           (~signals->blocked | signals->awaited | (signals->waiting ? ~signals->wait_mask : 0));
}

// The kernel gives a signal for the whole process to a thread that does not block it.
static struct thread *find_taker(struct thread *thread, const siginfo_t *info)
{
    for (struct thread *other = threads; other && info->si_code != SI_TKILL; other = other->next) {
        if (other->busy && other->tid && other->group == thread->group &&
            wants(other, SIGNAL_BIT(info->si_signo)))
            return other;
    }
    return thread;
}

bool signal_absorb(struct thread *thread, const siginfo_t *info)
{
    uint64_t bit = SIGNAL_BIT(info->si_signo);
    if (wants(thread, bit))
        return (thread->group->actions->ignored & bit) && !(thread->signals.awaited & bit);
    if (!(bit & OWN_SIGNALS))
        return false;
    __atomic_store_n(&any_put_aside, true, __ATOMIC_SEQ_CST);
    struct thread *taker = thread->group->leaving ? thread : find_taker(thread, info);
    signal_note(taker, info);
    if (taker != thread)
        native_request_stop(taker);
    return true;
}

uint64_t signal_shield_for(const struct thread *thread, const struct syscall *call)
{
    uint64_t unwanted = (thread->signals.blocked & OWN_FAULTS) |
                        (thread->group->actions->ignored & ~SIGNAL_BIT(SAMPLE_SIGNAL));
    if (!unwanted || !native_is_transfer(call->number, call->arguments))
        return 0;
    bool is_small =
        (call->number == SYS_write || call->number == SYS_sendto) && call->arguments[2] <= PIPE_BUF;
    return is_small ? 0 : unwanted;
}

static bool take_from(struct thread *holder, uint64_t among, bool is_own, siginfo_t *info)
{
    struct thread_signals *signals = &holder->signals;
    for (uint64_t left = signals->pending & among; left; left &= left - 1) {
        uint64_t bit = left & -left;
        *info = signals->infos[__builtin_ctzl(left)];
        if ((is_own || info->si_code != SI_TKILL) &&
            (__atomic_fetch_and(&signals->pending, ~bit, __ATOMIC_ACQ_REL) & bit))
            return true;
    }
    return false;
}

static bool take_put_aside(struct thread *thread, uint64_t among, siginfo_t *info)
{
    if (take_from(thread, among, true, info))
        return true;
    if (!among || !__atomic_load_n(&any_put_aside, __ATOMIC_SEQ_CST))
        return false;
    bool taken = false;
    process_lock();
    for (struct thread *other = threads; other && !taken; other = other->next)
        taken = other->busy && other->group == thread->group &&
                take_from(other, among & other->signals.blocked, false, info);
    process_unlock();
    return taken;
}

long signal_take_call(struct thread *thread, const struct syscall *call)
{
    uint64_t set;
    if (call->arguments[3] != sizeof set || !program_read(&set, call->arguments[0], sizeof set))
        return syscall_pass(thread, call);
    // The kernel must not hand the program a signal that is meant for us.
    uint64_t for_kernel = set & ~SIGNAL_BIT(SAMPLE_SIGNAL);
    struct syscall narrowed = *call;
    narrowed.arguments[0] = (uint64_t)&for_kernel;
    __atomic_store_n(&thread->signals.awaited, set & OWN_SIGNALS, __ATOMIC_SEQ_CST);
    siginfo_t info;
    long result;
    if (take_put_aside(thread, set & OWN_SIGNALS, &info)) {
        thread->signals.paused_call.next_pc = 0;
        bool is_told = !call->arguments[1] || program_write(call->arguments[1], &info, sizeof info);
        result = is_told ? info.si_signo : -EFAULT;
    } else {
        result = syscall_pass(thread, &narrowed);
    }
    thread->signals.awaited = 0;
    return result;
}
