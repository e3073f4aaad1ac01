#include "runtime/agent/signals.h"

#include <errno.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "base/macros.h"
#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "ledger/sample.h"
#include "runtime/agent/agent.h"
#include "runtime/agent/threads.h"

enum {
    USUAL_SIGNAL_FRAME_SIZE = 4096, // for kernels that do not tell
    HANDLER_STACK_SIZE = 2048,
};

static const unsigned long SAMPLE_SIGNAL_BIT = 1UL << (SAMPLE_SIGNAL - 1);

// libc's sigaction refuses this signal.
struct kernel_action {
    union {
        void (*with_info)(int, siginfo_t *, void *);
        void (*plain)(int);
    };
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct kernel_action previous;

static __thread __attribute__((tls_model("initial-exec"))) struct {
    stack_t lent;
    stack_t as_told; // what the program believes while the lent stack is in use
} stacks;

#if defined(__x86_64__)
enum {
    HAS_RESTORER = 0x04000000
};
void signals_return(void);
#endif

static void set_action(const struct kernel_action *action, struct kernel_action *old)
{
    raw_syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, action, old, sizeof action->mask);
}

static void handle(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TIMER) {
        threads_sample(context);
    } else if (previous.plain == SIG_DFL) {
        set_action(&previous, NULL);
        raw_syscall(SYS_tkill, raw_syscall(SYS_gettid), number);
    } else if (previous.plain != SIG_IGN) {
        previous.with_info(number, info, context);
    }
}

void signals_claim(void)
{
    struct kernel_action current = {0};
    struct kernel_action ours = {
        .with_info = handle,
        .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK,
        .mask = UINT64_MAX,
    };
#if defined(__x86_64__)
    ours.flags |= HAS_RESTORER;
    ours.restorer = signals_return;
#endif
    set_action(NULL, &current);
    if (current.with_info == handle)
        return;
    previous = current;
    set_action(&ours, NULL);
}

static bool is_lent(const stack_t *stack)
{
    return stacks.lent.ss_sp && stack->ss_sp == stacks.lent.ss_sp;
}

static void lend_unless_sufficient(const stack_t *stack)
{
    size_t frame_size = MAX_OF(getauxval(AT_MINSIGSTKSZ), (size_t)USUAL_SIGNAL_FRAME_SIZE);
    if (!stacks.lent.ss_sp || is_lent(stack) || stack->ss_size >= frame_size + HANDLER_STACK_SIZE)
        return;
    stacks.as_told = *stack;
    raw_syscall(SYS_sigaltstack, &stacks.lent, NULL);
}

static stack_t current_stack(void)
{
    stack_t stack = {0};
    raw_syscall(SYS_sigaltstack, NULL, &stack);
    return stack;
}

void signals_lend_stack(void *stack, size_t size)
{
    stack_t current = current_stack();
    stacks.lent = (stack_t){.ss_sp = stack, .ss_size = size};
    lend_unless_sufficient(&current);
}

void signals_take_stack_back(void)
{
    stack_t current = current_stack();
    if (is_lent(&current))
        raw_syscall(SYS_sigaltstack, &stacks.as_told, NULL);
    stacks.lent.ss_sp = NULL;
}

INTERPOSED int sigaltstack(const stack_t *ss, stack_t *oss)
{
    long result = raw_syscall(SYS_sigaltstack, ss, oss);
    if (result < 0) {
        errno = (int)-result;
        return -1;
    }
    if (oss && is_lent(oss)) {
        int in_use = stacks.as_told.ss_size ? oss->ss_flags & SS_ONSTACK : 0;
        *oss = stacks.as_told;
        oss->ss_flags |= in_use;
    }
    if (ss) {
        stack_t current = current_stack();
        lend_unless_sufficient(&current);
    }
    return 0;
}

// A handler on the program's alternate stack may leave no room for a sample on top of it. libc's
// functions for signal sets refuse this signal, and so never show it to the program.
INTERPOSED int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    struct sigaction masked;
    if (act && act->sa_flags & SA_ONSTACK && agent.pid) {
        masked = *act;
        masked.sa_mask.__val[0] |= SAMPLE_SIGNAL_BIT;
        act = &masked;
    }
    int result = NEXT_DEFINITION(sigaction)(sig, act, oact);
    if (result == 0 && oact && oact->sa_flags & SA_ONSTACK)
        oact->sa_mask.__val[0] &= ~SAMPLE_SIGNAL_BIT;
    return result;
}
