// Programs that depend on the details of signals.
#include "scenario.h"

#include <fenv.h>
#include <poll.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <ucontext.h>
#include <xmmintrin.h>

enum {
    ALIGNMENT_CHECK = 0x40000
};

static volatile int handled;
static sigjmp_buf escape;

static void count(int signal, siginfo_t *info, void *context)
{
    handled++;
}

static void jump_out(int signal, siginfo_t *info, void *context)
{
    siglongjmp(escape, signal);
}

static sigset_t set_of(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    if (signal)
        sigaddset(&set, signal);
    return set;
}

static void change_mask(int how, int signal)
{
    sigset_t set = set_of(signal);
    sigprocmask(how, &set, NULL);
}

static unsigned long current_mask(void)
{
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    return set.__val[0];
}

static void set_timer(int which, long microseconds)
{
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    REQUIRE(setitimer(which, &timer, NULL) == 0);
}

static void note_mask(int signal, siginfo_t *info, void *context)
{
    printf("signal %d code %d value %d mask %lx was %lx\n", signal, info->si_code,
           info->si_code == SI_QUEUE ? info->si_value.sival_int : 0, current_mask(),
           ((ucontext_t *)context)->uc_sigmask.__val[0]);
    work(1);
}

SCENARIO(every_signal_reaches_its_handler, 60)
{
    for (int signal = 1; signal <= SIGRTMAX; signal++) {
        if (signal == SIGKILL || signal == SIGSTOP || (signal > SIGSYS && signal < SIGRTMIN))
            continue;
        struct sigaction old;
        sigaction(signal, NULL, &old);
        printf("was %p %x\n", (void *)old.sa_handler, old.sa_flags);
        handle(signal, note_mask, signal % 2 ? SA_NODEFER : SA_RESETHAND);
        raise(signal);
        sigaction(signal, NULL, &old);
        printf("is %d %x\n", old.sa_sigaction == note_mask, old.sa_flags);
    }
}

SCENARIO(pending_signals_come_in_order, 8)
{
    int signals[] = {SIGRTMAX, SIGRTMIN, SIGUSR2, SIGRTMIN, SIGUSR1,
                     SIGPROF,  SIGRTMAX, SIGUSR1, SIGSEGV};
    sigset_t all, pending;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    for (int i = 0; i < 9; i++) {
        handle(signals[i], note_mask, 0);
        sigqueue(getpid(), signals[i], (union sigval){.sival_int = i});
    }
    sigpending(&pending);
    printf("pending %lx blocked %lx\n", pending.__val[0], current_mask());
    change_mask(SIG_SETMASK, 0);
}

SCENARIO(blocked_signals_are_only_the_programs, 20000000)
{
    sigset_t all, pending;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    work(20000000);
    struct signalfd_siginfo info;
    sigpending(&pending);
    REQUIRE(sigisemptyset(&pending) && read(fd, &info, sizeof info) < 0);
    REQUIRE(sigtimedwait(&all, NULL, &(struct timespec){0, 20000000}) < 0 && errno == EAGAIN);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++) {
        raise(signal);
        REQUIRE(sigwaitinfo(&all, NULL) == signal);
    }
}

static int ends[2];

static void feed_pipe_at_last(int signal, siginfo_t *info, void *context)
{
    if (++handled == 5)
        REQUIRE(write(ends[1], "x", 1) == 1);
}

SCENARIO(calls_are_restarted_or_interrupted, 0)
{
    char byte;
    REQUIRE(pipe(ends) == 0);
    handle(SIGALRM, feed_pipe_at_last, SA_RESTART);
    set_timer(ITIMER_REAL, 2000);
    REQUIRE(read(ends[0], &byte, 1) == 1);
    REQUIRE(poll(NULL, 0, 60000) < 0 && errno == EINTR);
    REQUIRE(sleep(60) > 0);
    handle(SIGALRM, count, 0);
    REQUIRE(read(ends[0], &byte, 1) < 0 && errno == EINTR);
    REQUIRE(pause() < 0 && errno == EINTR);
}

SCENARIO(waits_with_a_mask_of_their_own, 4)
{
    sigset_t during = set_of(SIGUSR2);
    struct epoll_event event;
    handle(SIGUSR1, note_mask, SA_RESTART);
    change_mask(SIG_BLOCK, SIGUSR1);
    for (int way = 0; way < 4; way++) {
        raise(SIGUSR1);
        int result = way == 0   ? sigsuspend(&during)
                     : way == 1 ? ppoll(NULL, 0, NULL, &during)
                     : way == 2 ? pselect(0, NULL, NULL, NULL, NULL, &during)
                                : epoll_pwait(epoll_create1(0), &event, 1, -1, &during);
        printf("%d %d mask %lx\n", result, errno, current_mask());
    }
}

static void *answer_pings(void *main_thread)
{
    sigset_t none = set_of(0);
    for (int i = 0; i < 2000; i++) {
        sigsuspend(&none);
        work(1);
        pthread_kill(*(pthread_t *)main_thread, SIGUSR1);
    }
    return NULL;
}

SCENARIO(no_wake_up_is_lost, 2000)
{
    sigset_t none = set_of(0);
    handle(SIGUSR1, count, 0);
    change_mask(SIG_BLOCK, SIGUSR1);
    pthread_t self = pthread_self(), other = start_thread(answer_pings, &self);
    for (int i = 0; i < 2000; i++) {
        pthread_kill(other, SIGUSR1);
        sigsuspend(&none);
    }
    pthread_join(other, NULL);
}

SCENARIO(own_profiling_timer, 0)
{
    handle(SIGPROF, count, SA_RESTART);
    set_timer(ITIMER_PROF, 1000);
    while (handled < 10) {
    }
}

// As small as Rust's, with a guard page below.
static stack_t install_small_stack(int flags)
{
    uint8_t *pages = map_pages(5, PROT_READ | PROT_WRITE);
    stack_t stack = {.ss_sp = pages + PAGE,
                     .ss_flags = flags,
                     .ss_size = (size_t)sysconf(_SC_MINSIGSTKSZ) + PAGE};
    mprotect(pages, PAGE, PROT_NONE);
    REQUIRE(sigaltstack(&stack, NULL) == 0);
    return stack;
}

static stack_t alternate, seen_in_handler;
static volatile bool was_on_alternate, could_change;

static void look_at_stack(int signal, siginfo_t *info, void *context)
{
    char here;
    syscall(SYS_sigaltstack, NULL, &seen_in_handler);
    was_on_alternate = (size_t)(&here - (char *)alternate.ss_sp) < alternate.ss_size;
    could_change = syscall(SYS_sigaltstack, &alternate, NULL) == 0;
    work(1);
}

SCENARIO(alternate_stack, 4)
{
    enum {
        AUTODISARM = (int)(1U << 31)
    };
    stack_t now;
    syscall(SYS_sigaltstack, NULL, &now);
    printf("at first %x\n", now.ss_flags);
    for (int way = 0; way < 4; way++) {
        alternate = install_small_stack(way & 2 ? AUTODISARM : 0);
        handle(SIGUSR1, look_at_stack, way & 1 ? SA_ONSTACK : 0);
        raise(SIGUSR1);
        sigaltstack(NULL, &now);
        printf("%d %d %x %x %d\n", was_on_alternate, could_change, seen_in_handler.ss_flags,
               now.ss_flags, now.ss_sp == alternate.ss_sp);
    }
}

__attribute__((noipa)) static int descend(volatile char *above)
{
    volatile char here[200] = {*above};
    return descend(here) + here[1];
}

SCENARIO(stack_overflow_is_caught, 3)
{
    install_small_stack(0);
    handle(SIGSEGV, jump_out, SA_ONSTACK);
    for (volatile int i = 0; i < 3; i++) {
        if (!sigsetjmp(escape, true))
            descend("");
        work(1);
    }
}

SCENARIO(stack_overflow_kills, 3)
{
    handle(SIGSEGV, count, 0);
    work(3);
    descend("");
}

static void change_floating_point_state(int signal, siginfo_t *info, void *context)
{
    printf("control in the handler %x\n", _mm_getcsr());
    fesetround(FE_UPWARD);
    __asm__ volatile("pxor %%xmm7, %%xmm7" ::: "xmm7");
    ((ucontext_t *)context)->uc_mcontext.fpregs->_xmm[6].element[0] = 66;
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGUSR2);
}

SCENARIO(handler_has_its_own_floating_point_state, 0)
{
    long kept, changed, number = SYS_kill;
    handle(SIGUSR1, change_floating_point_state, 0);
    fesetround(FE_DOWNWARD);
    __asm__ volatile(
        "movq %%rsi, %%xmm7; movq %%rsi, %%xmm6; syscall; movq %%xmm7, %0; movq %%xmm6, %1"
        : "=r"(kept), "=r"(changed), "+a"(number)
        : "D"(getpid()), "S"((long)SIGUSR1)
        : "rcx", "r11", "xmm6", "xmm7", "memory");
    printf("%ld %ld %x %lx\n", kept, changed, _mm_getcsr(), current_mask());
}

static ucontext_t contexts[2];

static void coroutine(void)
{
    for (;;) {
        work(1);
        swapcontext(&contexts[1], &contexts[0]);
    }
}

static void switch_in_handler(int signal, siginfo_t *info, void *context)
{
    swapcontext(&contexts[0], &contexts[1]);
}

SCENARIO(coroutines_and_long_jumps, 300)
{
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){map_pages(16, PROT_READ | PROT_WRITE), 0, 16 * PAGE};
    makecontext(&contexts[1], coroutine, 0);
    handle(SIGUSR1, switch_in_handler, 0);
    handle(SIGUSR2, jump_out, 0);
    for (volatile int i = 0; i < 100; i++) {
        swapcontext(&contexts[0], &contexts[1]);
        raise(SIGUSR1);
        if (!sigsetjmp(escape, true))
            raise(SIGUSR2);
        work(1);
    }
}

static void describe_trap(int signal, siginfo_t *info, void *context)
{
    greg_t pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    printf("code %d at %llx, %d\n", info->si_code, pc % PAGE, info->si_addr == (void *)pc);
    siglongjmp(escape, signal);
}

// As gfortran's -ffpe-trap asks for. The comparison is one that a counter may go before.
SCENARIO(floating_point_traps, 0)
{
    static volatile double zero, result, not_a_number = __builtin_nan("");
    handle(SIGFPE, describe_trap, 0);
    for (volatile int i = 0; i < 6; i++) {
        if (sigsetjmp(escape, true))
            continue;
        feenableexcept(FE_DIVBYZERO | FE_INVALID);
        result = i % 2 ? 1 / zero : not_a_number < zero;
        REQUIRE(false);
    }
}

static void count_atomically(int signal, siginfo_t *info, void *context)
{
    __atomic_fetch_add(&handled, 1, __ATOMIC_RELAXED);
    work(1);
}

static void *work_in_the_storm(void *unused)
{
    for (int i = 0; i < 200; i++) {
        work(1000);
        getppid();
    }
    while (handled < 3000)
        sched_yield();
    return unused;
}

SCENARIO(queued_signals_are_neither_lost_nor_doubled, 603000)
{
    pthread_t threads[3];
    handle(SIGRTMIN, count_atomically, 0);
    for (int i = 0; i < 3; i++)
        threads[i] = start_thread(work_in_the_storm, NULL);
    for (int i = 0; i < 3000; i++) {
        while (pthread_sigqueue(threads[i % 3], SIGRTMIN, (union sigval){0}) == EAGAIN)
            sched_yield();
    }
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

// As the JVM leaves it. New code, a system call and a signal all enter the translator.
SCENARIO(alignment_check_flag, 20000000)
{
    handle(SIGUSR1, count, 0);
    long number = SYS_kill, pid = getpid();
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | ALIGNMENT_CHECK);
    work(20000000);
    __asm__ volatile("syscall" : "+a"(number) : "D"(pid), "S"(SIGUSR1) : "rcx", "r11", "memory");
    uint64_t flags = __builtin_ia32_readeflags_u64();
    __builtin_ia32_writeeflags_u64(flags & ~ALIGNMENT_CHECK);
    REQUIRE(handled == 1 && flags & ALIGNMENT_CHECK);
}

SCENARIO(abort_kills, 7)
{
    work(7);
    abort();
}

SCENARIO(broken_pipe_kills, 7)
{
    REQUIRE(pipe(ends) == 0 && close(ends[0]) == 0);
    work(7);
    REQUIRE(write(ends[1], "x", 1) > 1);
}

SCENARIO(blocked_fault_kills, 7)
{
    handle(SIGSEGV, count, 0);
    change_mask(SIG_BLOCK, SIGSEGV);
    work(7);
    *(volatile char *)map_pages(1, PROT_NONE) = 0;
}

SCENARIO(stopped_and_continued, 7)
{
    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        work(7);
        _exit(3);
    }
    int status;
    REQUIRE(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    kill(child, SIGCONT);
    printf("%x\n", status_of(child));
}
