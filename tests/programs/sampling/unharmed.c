// Things that a sampler can break. Each scenario fails, or prints what a bare run would not.
#define _GNU_SOURCE
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <execinfo.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "planted.h"

// Ticks fall at all moments, also while the kernel is about to put the thread to sleep.
FRAME static void *wait_often(void *unused)
{
    const struct timespec moment = {0, 1000};
    struct pollfd many[500];
    struct epoll_event event;
    int fds[2], epoll = epoll_create1(0);
    sigset_t all;
    sigfillset(&all);
    CHECK(pipe(fds) == 0);
    for (size_t i = 0; i < sizeof many / sizeof *many; i++)
        many[i] = (struct pollfd){fds[0], POLLIN, 0};
    for (int i = 0; seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.25; i++) {
        for (int again = 0; again < 100; again++)
            CHECK(poll(many, sizeof many / sizeof *many, 0) == 0);
        CHECK(ppoll(many, sizeof many / sizeof *many, &moment, NULL) == 0);
        CHECK(nanosleep(&moment, NULL) == 0);
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){0, 1}) == 0);
        CHECK(sigtimedwait(&all, NULL, &moment) == -1 && errno == EAGAIN);
        CHECK(epoll_wait(epoll, &event, 1, i % 4 == 0) == 0);
    }
    return unused;
}

static void no_eintr(void)
{
    pthread_t other;
    CHECK(pthread_create(&other, NULL, wait_often, NULL) == 0);
    wait_often(NULL);
    pthread_join(other, NULL);
}

static void *print_depth(void *unused)
{
    void *frames[32];
    printf("frames %d\n", backtrace(frames, 32));
    return unused;
}

static void surroundings(void)
{
    char **entry = environ;
    for (; *entry; entry++)
        puts(*entry);
    for (const Elf64_auxv_t *aux = (const Elf64_auxv_t *)(entry + 1); aux->a_type; aux++) {
        if (aux->a_type == AT_PAGESZ)
            printf("page size %lu\n", aux->a_un.a_val);
    }
    FILE *file = fopen("/proc/self/environ", "r");
    for (int byte; (byte = getc(file)) != EOF;)
        putchar(byte ? byte : '|');
    DIR *fds = opendir("/proc/self/fd");
    for (const struct dirent *fd; (fd = readdir(fds));)
        puts(fd->d_name);
    closedir(fds);
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("alternate stack %p %d %zu\n", stack.ss_sp, stack.ss_flags, stack.ss_size);
    pthread_t thread;
    pthread_create(&thread, NULL, print_depth, NULL);
    pthread_join(thread, NULL);
}

static char *guarded_stack(size_t size)
{
    size_t page = (size_t)getpagesize();
    char *area =
        mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area, page, PROT_NONE) == 0);
    return area + page;
}

static void burn_a_little(void)
{
    burn(0.05);
}

static char *signal_stack;
static size_t signal_stack_size;

static void handle_on_own_stack(int number)
{
    char here;
    (void)number;
    CHECK(&here > signal_stack && &here < signal_stack + signal_stack_size);
    // Leaves less than a second signal would need.
    volatile char *filler = __builtin_alloca((size_t)(&here - signal_stack) - 1024);
    filler[0] = 0;
    burn_a_little();
}

static void small_stacks(void)
{
    ucontext_t coroutine, back;
    burn(0.001); // binds its calls, which takes more stack than they do
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = guarded_stack(1024), .ss_size = 1024};
    coroutine.uc_link = &back;
    makecontext(&coroutine, burn_a_little, 0);
    swapcontext(&back, &coroutine);

    signal_stack_size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 6144;
    signal_stack = guarded_stack(signal_stack_size);
    CHECK(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = signal_stack_size}, NULL) == 0);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = handle_on_own_stack, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    burn_a_little();

    // Too small for a signal on most CPUs, which is harmless as long as none comes.
    stack_t tiny = {.ss_sp = guarded_stack(2048), .ss_size = 2048}, told;
    if (sigaltstack(&tiny, NULL) == 0) {
        burn_a_little();
        CHECK(sigaltstack(NULL, &told) == 0 && told.ss_sp == tiny.ss_sp);
    }
}

static void *burn_long(void *unused)
{
    burn(0.1);
    return unused;
}

static void *await_cancellation(void *unused)
{
    while (pause())
        ;
    return unused;
}

// glibc does both with signals of its own, one of which sampling shares.
static void setuid_and_cancel(void)
{
    pthread_t worker, victim;
    void *result;
    CHECK(pthread_create(&worker, NULL, burn_long, NULL) == 0);
    CHECK(pthread_create(&victim, NULL, await_cancellation, NULL) == 0);
    for (int i = 0; i < 20; i++) {
        CHECK(setuid(getuid()) == 0);
        burn(0.003);
    }
    CHECK(pthread_cancel(victim) == 0 && pthread_join(victim, &result) == 0);
    CHECK(result == PTHREAD_CANCELED && pthread_join(worker, NULL) == 0);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void many_threads(void)
{
    pthread_attr_t smallest;
    pthread_attr_init(&smallest);
    pthread_attr_setstacksize(&smallest, PTHREAD_STACK_MIN);
    for (int i = 0; i < 500; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, &smallest, i ? do_nothing : burn_long, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

// Execs with a tick pending, by a call that goes round libc.
static void pending_tick(void)
{
    unsigned long all = ~0UL;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    burn_a_little();
    syscall(SYS_execve, getenv("SELF"), (char *[]){"unharmed", "unblock", NULL}, environ);
    abort();
}

static void unblock(void)
{
    unsigned long none = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
    burn_a_little();
}

// Any call but read, write and exit is fatal from here on.
static void strict_seccomp(void)
{
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0) {
        for (volatile long i = 0; i < 100000000; i++)
            ;
    }
    syscall(SYS_exit, write(STDOUT_FILENO, "alive\n", 6) != 6);
}

MAIN_WITH_SCENARIOS(SCENARIO(no_eintr), SCENARIO(surroundings), SCENARIO(small_stacks),
                    SCENARIO(setuid_and_cancel), SCENARIO(many_threads), SCENARIO(pending_tick),
                    SCENARIO(unblock), SCENARIO(strict_seccomp))
