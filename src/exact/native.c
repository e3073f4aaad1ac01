// The first thread to give up leads. It marks its group as leaving and signals the other threads,
// so that each comes to the dispatcher, recovers the program's own state and waits. When all wait,
// or after about two seconds, the leader gives the kernel the program's signal handlers back and
// wakes them. Each thread then returns from a signal frame that it has built, which sets all its
// registers and its signal mask in one step.
#include "exact/native.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/socket.h>

#include "base/raw_syscall.h"
#include "exact/arch.h"
#include "exact/code/recover.h"
#include "exact/code/write_watch.h"
#include "exact/give_back.h"
#include "exact/kernel/signal_actions.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/sampler.h"

// Set by the thread that leads the way, before it releases the others.
static bool gives_stacks_back;

// Once RLIMIT_SIGPENDING is used up, the kernel refuses real-time signals. It still sends the
// others, but as if from nobody and without their value.
enum {
    SPARE_SIGNAL = SIGBUS
};

static bool has_sent_spare;

bool native_is_stop_request(struct thread *thread, const siginfo_t *info)
{
    bool is_marked = info->si_code == SI_QUEUE && info->si_value.sival_ptr == &process;
    bool is_bare = info->si_code == SI_USER && !info->si_pid;
    if (info->si_signo == SPARE_SIGNAL && (is_marked || is_bare))
        return __atomic_exchange_n(&thread->signals.has_spare_request, false, __ATOMIC_ACQ_REL);
    return is_marked;
}

static long send_request(const struct thread *thread, int number)
{
    siginfo_t info = {.si_signo = number, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = &process;
    return raw_syscall(SYS_rt_tgsigqueueinfo, thread->group->pid, thread->tid, number, &info);
}

void native_request_stop(struct thread *thread)
{
    if (send_request(thread, SAMPLE_SIGNAL) != -EAGAIN ||
        __atomic_exchange_n(&thread->signals.has_spare_request, true, __ATOMIC_ACQ_REL))
        return;
    has_sent_spare = true;
    send_request(thread, SPARE_SIGNAL);
}

// A thread's own signal also shows how the kernel lays out its vector state.
static void prepare_to_leave(struct thread *thread)
{
    thread->settled = false;
    sampler_stop(thread);
    thread->tid = (int32_t)raw_syscall(SYS_gettid);
    signal_set_kernel_mask(~OWN_SIGNALS);
    arch_resume_call_natively(thread);
    native_request_stop(thread);
    signal_set_kernel_mask(ALL_SIGNALS);
}

// After this the thread cannot take the lock.
static void part(struct thread *thread)
{
    thread->context.counts.counters = NULL;
    thread->bursts.progress.is_tracing = false;
    signal_return_pending_to_kernel(thread, ALL_SIGNALS);
    arch_set_context(NULL);
}

bool native_is_transfer(long number, const uint64_t arguments[6])
{
    return number == SYS_write || number == SYS_writev || number == SYS_sendto ||
           number == SYS_sendmsg || number == SYS_sendmmsg || number == SYS_sendfile ||
           (number == SYS_recvfrom && (arguments[3] & MSG_WAITALL)) ||
           (number == SYS_recvmsg && (arguments[2] & MSG_WAITALL));
}

static bool is_in_transfer(const struct thread *thread)
{
    if (!__atomic_load_n(&thread->in_syscall, __ATOMIC_ACQUIRE))
        return false;
    struct syscall call = arch_syscall(&thread->context.registers);
    return native_is_transfer(call.number, call.arguments);
}

void native_interrupt(struct thread *thread)
{
    if (thread->tid && !__atomic_exchange_n(&thread->context.attention, 1, __ATOMIC_SEQ_CST) &&
        !is_in_transfer(thread))
        native_request_stop(thread);
}

// Asks the threads that still run to stop, and says whether there were any.
static bool stop_stragglers(const struct thread *self)
{
    bool any = false;
    process_lock();
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->busy && thread->group == self->group && thread != self && !thread->parked) {
            any = true;
            // Their timers must not outlast our handler.
            sampler_stop(thread);
            native_interrupt(thread);
        }
    }
    process_unlock();
    return any;
}

// A thread in a transfer, or one that waits for the child of a vfork, may outlast this. It follows
// when its call returns.
static bool gather(const struct thread *self)
{
    enum {
        TRIES = 10000
    };
    const struct timespec pause = {.tv_nsec = 200000};
    for (int i = 0; i < TRIES; i++) {
        if (!stop_stragglers(self))
            return true;
        raw_syscall(SYS_nanosleep, &pause, NULL);
    }
    return false;
}

void native_give_up(enum ledger_note_kind reason)
{
    struct thread *thread = thread_self();
    struct thread_group *group = thread->group;
    if (!thread->holds_lock)
        process_lock();
    recover_program_counter(thread);
    bool first = group->leaving == DEPARTURE_NONE;
    if (first) {
        __atomic_store_n(&group->leaving, DEPARTURE_GATHERING, __ATOMIC_SEQ_CST);
        if (process.has_ledger)
            ledger_add_note(&process.ledger, reason, thread->pc, "");
        write_watch_end();
    }
    process_unlock();
    if (!first)
        native_follow(thread);

    prepare_to_leave(thread);
    bool lacks_memory = reason == LEDGER_NOTE_NO_MEMORY || reason == LEDGER_NOTE_MEMORY_NEEDED ||
                        (process.has_ledger && process.ledger.header->lost_data == ENOMEM);
    if (gather(thread) && give_back_shared_memory(thread) && lacks_memory)
        gives_stacks_back = true;
    if (has_sent_spare)
        signal_actions_discard(SPARE_SIGNAL);
    signal_actions_restore(group->actions);
    __atomic_store_n(&group->leaving, DEPARTURE_RELEASED, __ATOMIC_RELEASE);
    raw_syscall(SYS_futex, &group->leaving, FUTEX_WAKE_PRIVATE, INT_MAX);
    part(thread);
    if (gives_stacks_back)
        give_back_stack_and_leave(thread);
    signal_frame_jump_native(thread);
}

void native_follow(struct thread *thread)
{
    int *leaving = &thread->group->leaving;
    process_lock();
    recover_program_counter(thread);
    process_unlock();
    if (__atomic_load_n(leaving, __ATOMIC_ACQUIRE) == DEPARTURE_GATHERING)
        prepare_to_leave(thread);
    sampler_stop(thread);
    // Once released, another thread may filter this one's system calls.
    part(thread);
    __atomic_store_n(&thread->parked, true, __ATOMIC_RELEASE);
    while (__atomic_load_n(leaving, __ATOMIC_ACQUIRE) == DEPARTURE_GATHERING)
        raw_syscall(SYS_futex, leaving, FUTEX_WAIT_PRIVATE, DEPARTURE_GATHERING, NULL);
    if (gives_stacks_back)
        give_back_stack_and_leave(thread);
    signal_frame_jump_native(thread);
}

void native_die(struct thread *thread, const siginfo_t *info)
{
    const struct kernel_action default_action = {0};
    signal_set_kernel_mask(ALL_SIGNALS);
    raw_syscall(SYS_rt_sigaction, info->si_signo, &default_action, NULL, sizeof(uint64_t));
    raw_syscall(SYS_rt_tgsigqueueinfo, thread->group->pid, thread->tid, info->si_signo, info);
    thread->signals.blocked = ~SIGNAL_BIT(info->si_signo);
    signal_frame_jump_native(thread);
}
