#include "exact/kernel/limit_calls.h"

#include <errno.h>
#include <sys/syscall.h>

#include "exact/kernel/syscalls.h"
#include "exact/native.h"
#include "exact/sampler.h"
#include "loader/memory_limits.h"

long limit_lock_all_call(const struct syscall *call)
{
    return memory_limits_lock_all(process.handoff.folder, (int)call->arguments[0]);
}

void limit_check_result(const struct syscall *call, long result)
{
    bool refused = call->number == SYS_brk ? result >= 0 && (uint64_t)result < call->arguments[0]
                                           : result == -ENOMEM;
    if (refused &&
        memory_limits_are_our_fault(process.handoff.folder,
                                    memory_limits_request_of(call->number, call->arguments)))
        native_give_up(LEDGER_NOTE_MEMORY_NEEDED);
}

// A stack that the limit keeps from growing faults near the stack pointer.
void limit_check_fault(struct thread *thread)
{
    const uint64_t below_pointer = 64 << 10;
    const siginfo_t *fault = &thread->signals.fault.info;
    uint64_t address = (uint64_t)fault->si_addr, end = thread->sampler.stack_end;
    if (thread->signals.has_fault && fault->si_signo == SIGSEGV && fault->si_code == SEGV_MAPERR &&
        address + below_pointer >= thread->context.registers.of[STACK_POINTER] && address < end &&
        memory_limits_bytes() != RLIM_INFINITY &&
        memory_limits_are_our_fault(process.handoff.folder,
                                    (struct memory_request){0, end - address}))
        native_give_up(LEDGER_NOTE_MEMORY_NEEDED);
}

long limit_set_call(struct thread *thread, const struct syscall *call)
{
    const uint64_t *arguments = &call->arguments[call->number == SYS_prlimit64];
    long result = syscall_pass(thread, call);
    if (result == 0 && (int)arguments[0] == RLIMIT_SIGPENDING && arguments[1])
        sampler_check_limit(thread);
    return result;
}

long limit_queueing_call(struct thread *thread, const struct syscall *call)
{
    long result = syscall_pass(thread, call);
    return result == -EAGAIN && sampler_give_way(thread) ? syscall_pass(thread, call) : result;
}
