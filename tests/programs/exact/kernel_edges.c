// Races and corners where the translator's own use of the kernel could show.
#include "scenario.h"

#include <sys/epoll.h>
#include <sys/resource.h>

enum {
    MEGABYTE = 1 << 20,
    RETURN = 0xc3
};

static volatile int interruptions;

static void *wait_for_nothing(void *unused)
{
    struct epoll_event event;
    for (int poller = epoll_create1(0);; interruptions++)
        epoll_wait(poller, &event, 1, -1);
    return unused;
}

static void do_nothing(int signal, siginfo_t *info, void *context)
{
}

// The kernel drops an ignored signal, unless its target blocks it: then it wakes another thread.
SCENARIO(ending_children_interrupt_nobody, 0)
{
    start_thread(wait_for_nothing, NULL);
    for (int i = 0; i < 200; i++) {
        pid_t child = vfork();
        if (child == 0)
            _exit(0);
        status_of(child);
    }
    REQUIRE(interruptions == 0);
}

SCENARIO(ignored_signals_interrupt_nobody, 0)
{
    start_thread(wait_for_nothing, NULL);
    handle(SIGUSR1, do_nothing, 0);
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        for (int i = 0; i < 2000; i++) {
            kill(parent, SIGWINCH);
            usleep(50);
        }
        _exit(0);
    }
    while (waitpid(child, NULL, WNOHANG) == 0)
        syscall(SYS_tgkill, parent, parent, SIGUSR1);
    REQUIRE(interruptions == 0);
}

SCENARIO(parent_of_a_vfork_can_be_terminated, 0)
{
    int ends[2];
    char byte;
    REQUIRE(pipe(ends) == 0);
    pid_t parent = fork();
    if (parent == 0) {
        close(ends[1]);
        if (vfork() == 0) {
            kill(getppid(), SIGTERM);
            _exit(read(ends[0], &byte, 1));
        }
        _exit(0);
    }
    REQUIRE(status_of(parent) == SIGTERM);
}

// As crash handlers do, to die of the signal that they caught.
SCENARIO(fault_sent_to_oneself, 0)
{
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = SEGV_MAPERR};
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGSEGV, &info);
    REQUIRE(!"alive");
}

static volatile int received[2], out_of_order;

static void receive_in_order(int signal, siginfo_t *info, void *context)
{
    out_of_order += info->si_value.sival_int != received[signal - SIGRTMIN]++;
}

enum {
    BURSTS = 3000,
    BURST = 4
};

static void *send_bursts(void *receiver)
{
    for (int i = 0; i < BURSTS; i++) {
        for (int which = 0; which < 2; which++) {
            for (int n = i * BURST; n < (i + 1) * BURST; n++)
                pthread_sigqueue(*(pthread_t *)receiver, SIGRTMIN + which,
                                 (union sigval){.sival_int = n});
        }
        while (received[1] < i * BURST)
            usleep(1);
    }
    return NULL;
}

SCENARIO(queued_signals_keep_their_order, 0)
{
    pthread_t self = pthread_self();
    handle(SIGRTMIN, receive_in_order, 0);
    handle(SIGRTMIN + 1, receive_in_order, 0);
    pthread_join(start_thread(send_bursts, &self), NULL);
    REQUIRE(received[0] + received[1] == 2 * BURSTS * BURST);
    REQUIRE(out_of_order == 0);
}

static void run_new_code(uint8_t *code, int functions)
{
    memset(code, RETURN, functions);
    __asm__ volatile("" ::"r"(code) : "memory");
    for (int i = 0; i < functions; i++)
        ((void (*)(void))(code + i))();
}

// Allocators find room by mapping and unmapping it, and take it later.
SCENARIO(room_that_was_found_stays_free, 0)
{
    uint8_t *code = map_pages(2, PROT_READ | PROT_WRITE | PROT_EXEC);
    size_t size = 256 * MEGABYTE;
    uint8_t *room = map_pages(size / PAGE, PROT_NONE);
    munmap(room, size);
    run_new_code(code, 2 * PAGE);
    REQUIRE(mmap(room, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == room);
    run_new_code(code, 2 * PAGE);
}

__attribute__((noinline)) static void touch_stack(size_t size)
{
    volatile char array[size];
    array[0] = 1;
    REQUIRE(array[0] == 1);
}

// Fortran programs have both trampolines and huge arrays there.
SCENARIO(stack_grows_far_below_its_code, 0)
{
    struct rlimit limit;
    getrlimit(RLIMIT_STACK, &limit);
    if (limit.rlim_cur != limit.rlim_max) {
        setrlimit(RLIMIT_STACK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
        execv(arguments[0], arguments);
    }
    uint8_t code[1];
    run_new_code(code, sizeof code);
    touch_stack(limit.rlim_max > 1024 * MEGABYTE ? 768 * MEGABYTE : PAGE);
}

static void *die_later(void *unused)
{
    usleep(100000);
    work(5);
    raise(SIGKILL);
    return unused;
}

SCENARIO(first_thread_ends_at_once, 5)
{
    start_thread(die_later, NULL);
    syscall(SYS_exit, 0);
}

// Old programs keep pointers in 32-bit integers, which works when they are linked at a low address.
SCENARIO(heap_follows_the_program, 0)
{
    printf("%d\n", (uintptr_t)malloc(100) <= INT32_MAX);
}

// The instruction in the middle is one that the translator has not yet decoded.
SCENARIO(upper_lanes_survive_decoding, 0)
{
    int signs = 0xff;
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vcmptrueps %%ymm7, %%ymm7, %%ymm7; lea 1f(%%rip), %%rax; jmp *%%rax\n"
                         "1: vmovmskps %%ymm7, %0"
                         : "=r"(signs)::"rax", "xmm7");
    REQUIRE(signs == 0xff);
}
