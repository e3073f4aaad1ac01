// For each signal that the program handles, and for those that we always need, the kernel has our
// handler and the program's action is kept in a table here. All other actions go to the kernel as
// they are, so such signals stop, end or leave the process just as in a bare run. `sigaction` is
// answered from the table for the first kind, and by the kernel for the second.
#include "exact/kernel/signal_actions.h"

#include <errno.h>

#include "base/raw_syscall.h"
#include "exact/program_memory.h"

enum {
    SA_HAS_RESTORER = 0x04000000,
    SA_EXPOSE_TAGS = 0x800,
    KERNEL_FLAGS = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT,
};

#define IGNORED_BY_DEFAULT \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

uint64_t signal_actions_hold_mask(const struct signal_actions *actions)
{
    return actions->caught | ~IGNORED_BY_DEFAULT;
}

static long set_kernel_action(int number, const struct kernel_action *action,
                              struct kernel_action *old)
{
    return raw_syscall(SYS_rt_sigaction, number, action, old, sizeof(uint64_t));
}

static struct kernel_action ours_for(const struct signal_actions *actions, int number,
                                     const struct kernel_action *action)
{
    bool restarts = number == SAMPLE_SIGNAL || action->handler <= ACTION_IGNORE;
    return (struct kernel_action){
        .handler = (uint64_t)context_signal_entry,
        .flags = SA_SIGINFO | SA_ONSTACK | SA_HAS_RESTORER | (action->flags & KERNEL_FLAGS) |
                 (restarts ? SA_RESTART : 0),
        .restorer = (uint64_t)context_signal_return,
        // Taking a sample may fault.
        .mask = signal_actions_hold_mask(actions) & ~(number == SAMPLE_SIGNAL ? OWN_FAULTS : 0),
    };
}

static void record_whether_ignored(struct signal_actions *actions, int number)
{
    uint64_t bit = SIGNAL_BIT(number) & ALWAYS_CAUGHT;
    bool ignored = actions->of[number - 1].handler == ACTION_IGNORE;
    actions->ignored = ignored ? actions->ignored | bit : actions->ignored & ~bit;
}

void signal_actions_init(struct signal_actions *actions)
{
    actions->caught = ALWAYS_CAUGHT;
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        struct kernel_action ours = ours_for(actions, number, &(struct kernel_action){0});
        if (actions->caught & SIGNAL_BIT(number))
            set_kernel_action(number, &ours, &actions->of[number - 1]);
        record_whether_ignored(actions, number);
    }
}

void signal_actions_discard(int number)
{
    set_kernel_action(number, &(struct kernel_action){.handler = ACTION_IGNORE}, NULL);
}

void signal_actions_restore(const struct signal_actions *actions)
{
    signal_actions_discard(SAMPLE_SIGNAL);
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        if (actions->caught & SIGNAL_BIT(number))
            set_kernel_action(number, &actions->of[number - 1], NULL);
    }
}

void signal_actions_expose_ignored(const struct signal_actions *actions, bool exposed)
{
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        const struct kernel_action *action = &actions->of[number - 1];
        struct kernel_action ours = ours_for(actions, number, action);
        if ((actions->caught & SIGNAL_BIT(number)) && action->handler == ACTION_IGNORE)
            set_kernel_action(number, exposed ? action : &ours, NULL);
    }
}

// Our handler must not be interrupted by a signal that it catches.
static void set_caught(struct signal_actions *actions, uint64_t caught)
{
    uint64_t old_mask = signal_actions_hold_mask(actions), kept = actions->caught & caught;
    actions->caught = caught;
    if (signal_actions_hold_mask(actions) == old_mask)
        return;
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        struct kernel_action ours = ours_for(actions, number, &actions->of[number - 1]);
        if (kept & SIGNAL_BIT(number))
            set_kernel_action(number, &ours, NULL);
    }
}

static long exchange(struct signal_actions *actions, int number, const struct kernel_action *new,
                     struct kernel_action *old)
{
    uint64_t bit = SIGNAL_BIT(number);
    bool catches = new && (new->handler > ACTION_IGNORE || (ALWAYS_CAUGHT & bit));
    bool was_caught = actions->caught & bit;
    if (catches)
        set_caught(actions, actions->caught | bit);
    struct kernel_action ours = new ? ours_for(actions, number, new) : (struct kernel_action){0};
    long result = set_kernel_action(number, catches ? &ours : new, old);
    if (was_caught)
        *old = actions->of[number - 1];
    if (new)
        actions->of[number - 1] = *new;
    record_whether_ignored(actions, number);
    if (new && !catches)
        set_caught(actions, actions->caught & ~bit);
    return result;
}

void signal_actions_adopt(struct signal_actions *actions)
{
    signal_actions_init(actions);
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        struct kernel_action action = {0}, old;
        if (exchange(actions, number, NULL, &action) == 0 && action.handler > ACTION_IGNORE)
            exchange(actions, number, &action, &old);
    }
}

struct kernel_action signal_action_of_handler(uint64_t handler)
{
    return (struct kernel_action){handler, SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_HAS_RESTORER,
                                  (uint64_t)context_signal_return, ALL_SIGNALS};
}

struct kernel_action signal_actions_take(struct signal_actions *actions, int number)
{
    process_lock();
    struct kernel_action action = actions->of[number - 1];
    if (action.handler > ACTION_IGNORE && (action.flags & SA_RESETHAND)) {
        struct kernel_action reset = action, old;
        reset.handler = ACTION_DEFAULT;
        exchange(actions, number, &reset, &old);
    }
    process_unlock();
    return action;
}

long signal_action_call(struct thread *thread, const struct syscall *call)
{
    int number = (int)call->arguments[0];
    uint64_t new_address = call->arguments[1], old_address = call->arguments[2];
    struct kernel_action new = {0}, old;
    if (call->arguments[3] != sizeof(uint64_t))
        return -EINVAL;
    if (new_address && !program_read(&new, new_address, sizeof new))
        return -EFAULT;
    if (number < 1 || number > SIGNAL_COUNT ||
        (new_address && (SIGNAL_BIT(number) & UNBLOCKABLE_SIGNALS)))
        return -EINVAL;
    new.mask &= ~UNBLOCKABLE_SIGNALS;
    new.flags &= KERNEL_FLAGS | SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESETHAND |
                 SA_HAS_RESTORER | SA_EXPOSE_TAGS;
    process_lock();
    long result = thread->context.attention
                      ? SYSCALL_POSTPONED
                      : exchange(thread->group->actions, number, new_address ? &new : NULL, &old);
    process_unlock();
    if (result == 0 && old_address && !program_write(old_address, &old, sizeof old))
        return -EFAULT;
    return result;
}
