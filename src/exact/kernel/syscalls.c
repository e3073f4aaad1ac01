#include "exact/kernel/syscalls.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "exact/code/write_watch.h"
#include "exact/kernel/channel_calls.h"
#include "exact/kernel/clone.h"
#include "exact/kernel/exec.h"
#include "exact/kernel/library_call.h"
#include "exact/kernel/limit_calls.h"
#include "exact/kernel/memory_calls.h"
#include "exact/kernel/path_calls.h"
#include "exact/kernel/signal_actions.h"
#include "exact/kernel/signal_calls.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/kernel/signal_unwanted.h"
#include "exact/native.h"
#include "exact/objects/objects.h"
#include "exact/program_memory.h"
#include "exact/sampler.h"
#include "exact/simulation/huge_pages.h"
#include "loader/monitor_call.h"

void syscall_complete(struct thread *thread, long result)
{
    if (result == SYSCALL_POSTPONED || !thread->resume)
        return;
    arch_finish_syscall(&thread->context.registers, result, thread->pc);
    thread->resume = NULL;
}

// A filter would judge our calls too. Libraries probe for features with a null filter.
static bool restricts_us(const struct syscall *call)
{
    enum {
        SET_SYSCALL_USER_DISPATCH = 59
    };
    int operation = (int)call->arguments[0];
    if (call->number == SYS_seccomp)
        return operation == SECCOMP_SET_MODE_STRICT
                   ? !call->arguments[1]
                   : operation == SECCOMP_SET_MODE_FILTER && call->arguments[2];
    return (operation == PR_SET_SECCOMP &&
            (call->arguments[1] == SECCOMP_MODE_STRICT || call->arguments[2])) ||
           (operation == SET_SYSCALL_USER_DISPATCH && call->arguments[1]) ||
           (operation == PR_SET_TSC && call->arguments[1] == PR_TSC_SIGSEGV);
}

static long perform(struct thread *thread, struct syscall *call)
{
    long result;
    if (channel_call(thread, call, &result))
        return result;
    switch (call->number) {
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_madvise:
    case SYS_shmat:
    case SYS_shmdt:
    case SYS_brk:
        return objects_follow(thread, call, huge_pages_follow(call, memory_call(thread, call)));
    case SYS_mlockall:
        return limit_lock_all_call(call);
    case SYS_setrlimit:
    case SYS_prlimit64:
        return limit_set_call(thread, call);
    case SYS_timer_create:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
    case SYS_pidfd_send_signal:
    case SYS_tgkill:
    case SYS_tkill:
        return limit_queueing_call(thread, call);
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
        return memory_write_call(thread, call);
    case SYS_open:
    case SYS_creat:
    case SYS_truncate:
    case SYS_stat:
    case SYS_readlink:
    case SYS_openat:
    case SYS_openat2:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_readlinkat:
        return path_call(thread, call);
    case SYS_rt_sigaction:
        return signal_action_call(thread, call);
    case SYS_rt_sigprocmask:
        return signal_mask_call(thread, call);
    case SYS_rt_sigpending:
        return signal_pending_call(thread, call);
    case SYS_rt_sigtimedwait:
        return signal_take_call(thread, call);
    case SYS_sigaltstack:
        return signal_stack_call(thread, call);
    case SYS_rt_sigreturn:
        return signal_return(thread);
    case SYS_rt_sigsuspend:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_pgetevents:
    case SYS_io_uring_enter:
        return signal_wait_call(thread, call);
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
        return clone_call(thread, call);
    case SYS_exit:
    case SYS_exit_group:
        return exit_call(thread, call);
    case SYS_execve:
    case SYS_execveat:
        return exec_call(thread, call);
    case SYS_getpid:
        return call->arguments[0] == MONITOR_CALL_KEY ? library_call(thread, call)
                                                      : syscall_pass(thread, call);
    case SYS_rseq: // the kernel would not know a translated critical section, and so not restart it
        return process.taken_over ? syscall_pass(thread, call) : -ENOSYS;
    case SYS_prctl:
    case SYS_seccomp:
        if (restricts_us(call))
            native_give_up(LEDGER_NOTE_SECCOMP);
        return syscall_pass(thread, call);
    case SYS_ptrace:
        if (call->arguments[0] == PTRACE_TRACEME)
            native_give_up(LEDGER_NOTE_DEBUGGER);
        return syscall_pass(thread, call);
    default:
        return arch_perform_syscall(thread, call);
    }
}

// These answer at once, change nothing that we follow, and can be made a second time.
static bool only_asks(const struct syscall *call)
{
    switch (call->number) {
    case SYS_getpid:
        return call->arguments[0] != MONITOR_CALL_KEY;
    case SYS_getppid:
    case SYS_gettid:
    case SYS_getuid:
    case SYS_geteuid:
    case SYS_getgid:
    case SYS_getegid:
    case SYS_getcpu:
    case SYS_sched_getaffinity:
    case SYS_clock_gettime:
    case SYS_gettimeofday:
    case SYS_getrusage:
    case SYS_times:
        return true;
    default:
        return false;
    }
}

bool syscall_perform_if_harmless(struct thread *thread)
{
    struct syscall call = arch_syscall(&thread->context.registers);
    bool yields = call.number == SYS_sched_yield;
    if (!yields && !only_asks(&call))
        return false;
    if (yields)
        sampler_enter_kernel(thread);
    long result = context_syscall(call.number, call.arguments);
    if (yields)
        sampler_leave_kernel(thread);
    // The result may have been meant for a page that we have made read-only.
    if (result == SYSCALL_POSTPONED || result == -EFAULT)
        return false;
    syscall_complete(thread, result);
    return true;
}

void syscall_perform(struct thread *thread)
{
    struct syscall call = arch_syscall(&thread->context.registers);
    write_watch_prepare_call(&call);
    long result = perform(thread, &call);
    if (result == -EFAULT && thread->resume && write_watch_release_all())
        result = perform(thread, &call);
    syscall_complete(thread, result);
}
