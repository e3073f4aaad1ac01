// The program's own call is made, and the child comes out of it in clone_child_start. A child that
// shares memory (a thread, or the child of a vfork) needs a `struct thread` of its own, which the
// parent prepares beforehand. A forked child has a copy of the code cache and keeps it. The parent
// holds the lock across the fork, so that the copy is consistent; the child then moves to a ledger
// of its own and forgets the other threads.
#include "exact/kernel/clone.h"

#include <errno.h>
#include <linux/sched.h>

#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "exact/code/flush.h"
#include "exact/code/mappings.h"
#include "exact/dispatch.h"
#include "exact/kernel/channel_calls.h"
#include "exact/kernel/path_calls.h"
#include "exact/kernel/signal_actions.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/native.h"
#include "exact/program_memory.h"
#include "exact/sampler.h"
#include "ledger/channel.h"

struct thread_group main_group;

static bool read_request(const struct syscall *call, struct clone_request *request)
{
    struct clone_args arguments;
    switch (call->number) {
    case SYS_fork:
        *request = (struct clone_request){0};
        return true;
    case SYS_vfork:
        *request = (struct clone_request){.flags = CLONE_VM | CLONE_VFORK};
        return true;
    case SYS_clone:
        *request = (struct clone_request){(uint32_t)call->arguments[0], call->arguments[1]};
        return true;
    default:
        if (call->arguments[1] < CLONE_ARGS_SIZE_VER0 ||
            !program_read(&arguments, call->arguments[0], CLONE_ARGS_SIZE_VER0))
            return false;
        *request = (struct clone_request){arguments.flags, arguments.stack + arguments.stack_size};
        return true;
    }
}

static void join_own_group(struct thread *child, const struct thread *parent, uint64_t flags)
{
    child->own_group = (struct thread_group){.actions = parent->group->actions};
    child->group = &child->own_group;
    if (!(flags & (CLONE_PARENT | CLONE_NEWPID)))
        child->group->sharing_parent = parent->group->pid;
    if (flags & CLONE_SIGHAND)
        return;
    child->own_actions = *parent->group->actions;
    child->group->actions = &child->own_actions;
}

// With the lock held.
static struct thread *prepare_sharing_child(const struct thread *parent, uint64_t flags)
{
    struct thread *child = thread_acquire();
    if (!child)
        native_give_up(process.ledger.header->lost_data ? LEDGER_NOTE_LEDGER_FULL
                                                        : LEDGER_NOTE_NO_MEMORY);
    child->context.registers = parent->context.registers;
    child->resume = parent->resume;
    child->pc = parent->pc;
    child->signals.blocked = parent->signals.blocked;
    if (flags & CLONE_VFORK)
        child->signals.alternate_stack = parent->signals.alternate_stack;
    child->group = parent->group;
    if (!(flags & CLONE_THREAD))
        join_own_group(child, parent, flags);
    __atomic_add_fetch(&child->group->size, 1, __ATOMIC_RELAXED);
    return child;
}

// The copy of the thread that forked is alone, and still holds the lock.
static void become_process(struct thread *thread)
{
    static struct signal_actions actions;
    if (thread->group->actions != &actions)
        actions = *thread->group->actions;
    main_group = (struct thread_group){
        .actions = &actions, .pid = (int32_t)raw_syscall(SYS_getpid), .size = 1};
    thread->group = &main_group;
    thread->signals.pending = 0;
    process.identity = (struct ledger_identity){
        .pid = main_group.pid,
        .parent_pid = (int32_t)raw_syscall(SYS_getppid),
        .start_ns = raw_clock_ns(CLOCK_MONOTONIC),
        .forked = true,
    };
    process.has_ledger =
        ledger_fork(&process.ledger, process.handoff.folder, &process.identity) == 0;
    if (!thread_survive_fork(thread) || !mappings_record_inherited())
        native_give_up(LEDGER_NOTE_LEDGER_FULL);
    flush_after_fork(thread);
    process_unlock();
}

void clone_child_start(struct thread *child)
{
    struct clone_request request = child->origin;
    syscall_complete(child, 0);
    if (request.flags & CLONE_VM)
        thread_adopt(child,
                     request.stack ? request.stack : child->context.registers.of[STACK_POINTER]);
    else if (request.stack)
        child->context.registers.of[STACK_POINTER] = request.stack;
    if (request.flags & CLONE_CLEAR_SIGHAND)
        signal_actions_init(child->group->actions);
    if (!(request.flags & CLONE_VM))
        become_process(child);
    else if (!(request.flags & CLONE_THREAD))
        child->group->pid = (int32_t)raw_syscall(SYS_getpid);
    thread_begin(child);
    signal_restore_kernel_mask(child);
    dispatch_continue(child);
}

// The child was never made, or it was that of a vfork and has left this memory.
static void release_child(struct thread *thread, struct thread *child)
{
    if (child->holds_lock) {
        thread->holds_lock = true;
        native_give_up(LEDGER_NOTE_SHARER_KILLED);
    }
    __atomic_sub_fetch(&child->group->size, 1, __ATOMIC_RELAXED);
    thread_end(child);
    __atomic_store_n(&child->busy, false, __ATOMIC_RELEASE);
}

long clone_call(struct thread *thread, const struct syscall *call)
{
    struct clone_request request;
    if (!read_request(call, &request))
        return syscall_pass(thread, call);
    channel_prepare_clone(request.flags);
    // Our handler must wait until the child is set up. Other signals act as they would have, also
    // on a parent that waits in vfork.
    uint64_t held = request.flags & CLONE_SIGHAND ? ALL_SIGNALS : thread->group->actions->caught;
    if (!signal_try_kernel_mask(held | thread->signals.blocked))
        return SYSCALL_POSTPONED;
    bool shares_memory = request.flags & CLONE_VM;
    process_lock();
    struct thread *child = shares_memory ? prepare_sharing_child(thread, request.flags) : thread;
    child->origin = request;
    // A copy of the address space must not catch another thread in the midst of translating.
    if (shares_memory)
        process_unlock();
    long result = context_clone(call->number, call->arguments, &child->context);
    syscall_complete(thread, result);
    if (result > 0 && !(request.flags & CLONE_THREAD)) {
        __atomic_add_fetch(&process.ledger.header->children_started, 1, __ATOMIC_RELAXED);
        if (!shares_memory || (request.flags & CLONE_VFORK))
            path_calls_note_child((int32_t)result);
    }
    signal_restore_kernel_mask(thread);
    if (!shares_memory)
        process_unlock();
    else if (result < 0 || (request.flags & (CLONE_VFORK | CLONE_THREAD)) == CLONE_VFORK)
        release_child(thread, child);
    return result;
}

long exit_call(struct thread *thread, const struct syscall *call)
{
    if (!signal_try_kernel_mask(~OWN_FAULTS))
        return SYSCALL_POSTPONED;
    int status = (int)call->arguments[0] & 0xff, kept = 0;
    bool ends_process = call->number == SYS_exit_group ||
                        __atomic_sub_fetch(&thread->group->size, 1, __ATOMIC_RELAXED) == 0;
    if (ends_process) {
        sampler_finish_all(thread);
        if (thread->group == &main_group)
            ledger_end(&process.ledger, LEDGER_END_EXIT, status);
        channel_ask(CHANNEL_EXIT, -1);
    } else {
        sampler_stop(thread);
        thread_read_cpu_time(thread);
        thread_end(thread);
    }
    // The parent of a vfork frees its child's memory itself.
    context_exit(ends_process ? &kept : &thread->busy, call->number, status);
}
