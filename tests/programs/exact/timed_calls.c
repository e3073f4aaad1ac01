// timed_calls DISTURBANCE: threads wait in every kind of call that has a timeout, and meanwhile
// something happens that a bare run takes no notice of. Each reports its result, and whether it
// ended on time. Starting again would make a call late by DISTURBED_MS at least.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    TIMEOUT_MS = 1500,
    DISTURBED_MS = 1000,
    LATE_MS = 800,
    EARLY_MS = 10, // a socket's timeout is counted in ticks
    TRANSFER_SIZE = 1 << 20,
};

static const struct timespec timeout = {TIMEOUT_MS / 1000, TIMEOUT_MS % 1000 * 1000000};
static const struct timeval socket_timeout = {TIMEOUT_MS / 1000, TIMEOUT_MS % 1000 * 1000};
static struct epoll_event event;
static char bytes[TRANSFER_SIZE];

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// The kernel keeps all registers but two, and the flags, and so must we.
static long by_instruction(void)
{
    long result = SYS_poll, list = 0, count = 0, milliseconds = TIMEOUT_MS;
    volatile long red_zone[12] = {1, [11] = 2};
    bool carry;
    __asm__ volatile("stc; syscall"
                     : "+a"(result), "+D"(list), "+S"(count), "+d"(milliseconds), "=@ccc"(carry)
                     :
                     : "rcx", "r11", "memory");
    bool kept = !list && !count && milliseconds == TIMEOUT_MS && carry;
    return kept && red_zone[0] == 1 && red_zone[11] == 2 ? result : 99;
}

static int timed(int socket, int option)
{
    setsockopt(socket, SOL_SOCKET, option, &socket_timeout, sizeof socket_timeout);
    return socket;
}

static int silent_socket(int option)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    while (option == SO_SNDTIMEO && send(ends[0], bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
    return timed(ends[0], option);
}

static long accept_nobody(void)
{
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, &(struct sockaddr){AF_UNIX}, sizeof(sa_family_t)) || listen(listener, 1))
        abort();
    return accept(timed(listener, SO_RCVTIMEO), NULL, NULL);
}

static void *answer_late(void *socket)
{
    usleep(TIMEOUT_MS * 1000);
    send((int)(long)socket, "abc", 3, 0);
    return NULL;
}

static long receive_in_time(void)
{
    int ends[2];
    pthread_t thread;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){60}, sizeof(struct timeval));
    pthread_create(&thread, NULL, answer_late, (void *)(long)ends[1]);
    return recv(ends[0], (char[8]){0}, 8, 0);
}

static void *drain_late(void *fd)
{
    static char sink[1 << 16];
    usleep(TIMEOUT_MS * 1000);
    while (read((int)(long)fd, sink, sizeof sink) > 0)
        continue;
    return NULL;
}

static int slow_pipe(void)
{
    int ends[2];
    pthread_t thread;
    if (pipe(ends) == 0)
        pthread_create(&thread, NULL, drain_late, (void *)(long)ends[0]);
    return ends[1];
}

static long sleep_in_place(void)
{
    struct timespec left = timeout;
    return nanosleep(&left, &left);
}

static long wait_for_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    return sigtimedwait(&set, NULL, &timeout);
}

static long wait_for_semaphore(void)
{
    int id = semget(IPC_PRIVATE, 1, 0600);
    long result = semtimedop(id, &(struct sembuf){.sem_op = -1}, 1, &timeout);
    int error = errno;
    semctl(id, 0, IPC_RMID);
    errno = error;
    return result;
}

static long wait_until_deadline(void)
{
    sem_t semaphore;
    long deadline = now_ms() + TIMEOUT_MS;
    sem_init(&semaphore, 0, 0);
    return sem_clockwait(&semaphore, CLOCK_MONOTONIC,
                         &(struct timespec){deadline / 1000, deadline % 1000 * 1000000});
}

static long wait_for_io(void)
{
    aio_context_t context = 0;
    syscall(SYS_io_setup, 1, &context);
    return syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){0}, &timeout);
}

static long wait_for_ring(void)
{
    long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    struct io_uring_getevents_arg wait = {.ts = (uint64_t)&timeout};
    return syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                   &wait, sizeof wait);
}

#define CALLS(X)                                                                               \
    X(poll, poll(NULL, 0, TIMEOUT_MS))                                                         \
    X(registers, by_instruction())                                                             \
    X(ppoll, ppoll(NULL, 0, &timeout, NULL))                                                   \
    X(select, select(0, NULL, NULL, NULL, (struct timeval[]){socket_timeout}))                 \
    X(pselect, pselect(0, NULL, NULL, NULL, &timeout, NULL))                                   \
    X(epoll_wait, epoll_wait(epoll_create1(0), &event, 1, TIMEOUT_MS))                         \
    X(epoll_pwait, epoll_pwait(epoll_create1(0), &event, 1, TIMEOUT_MS, NULL))                 \
    X(epoll_pwait2, syscall(SYS_epoll_pwait2, epoll_create1(0), &event, 1, &timeout, NULL, 8)) \
    X(usleep, usleep(TIMEOUT_MS * 1000))                                                       \
    X(nanosleep, syscall(SYS_nanosleep, &timeout, &(struct timespec){0}))                      \
    X(sleep, sleep_in_place())                                                                 \
    X(futex, syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &timeout))                   \
    X(sem_clockwait, wait_until_deadline())                                                    \
    X(sigtimedwait, wait_for_signal())                                                         \
    X(semtimedop, wait_for_semaphore())                                                        \
    X(io_getevents, wait_for_io())                                                             \
    X(io_uring_enter, wait_for_ring())                                                         \
    X(read, read(silent_socket(SO_RCVTIMEO), bytes, 1))                                        \
    X(recv, receive_in_time())                                                                 \
    X(accept, accept_nobody())                                                                 \
    X(send, send(silent_socket(SO_SNDTIMEO), bytes, 1, 0))                                     \
    X(write, write(slow_pipe(), bytes, sizeof bytes))                                          \
    X(writev, writev(slow_pipe(), &(struct iovec){bytes, sizeof bytes}, 1))

#define X(name, expression)       \
    static long call_##name(void) \
    {                             \
        return expression;        \
    }
CALLS(X)
#undef X

static struct waiter {
    const char *name;
    long (*call)(void);
    pthread_t thread;
    long result, elapsed_ms;
    int error;
} waiters[] = {
#define X(name, expression) {#name, call_##name},
    CALLS(X)
#undef X
};

static pthread_barrier_t all_started;

static void *wait_in_call(void *argument)
{
    struct waiter *waiter = argument;
    pthread_barrier_wait(&all_started);
    long start = now_ms();
    waiter->result = waiter->call();
    waiter->error = waiter->result < 0 ? errno : 0;
    waiter->elapsed_ms = now_ms() - start;
    return NULL;
}

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};

#define EACH(item, array) \
    for (__typeof__(&*array) item = array; item < array + sizeof array / sizeof *array; item++)

static bool is_transfer(const struct waiter *waiter)
{
    return strcmp(waiter->name, "send") == 0 || strncmp(waiter->name, "write", 5) == 0;
}

int main(int argc, char **argv)
{
    const char *disturbance = argv[1];
    bool ignores = strcmp(disturbance, "ignored") == 0,
         blocks = strcmp(disturbance, "blocked") == 0;
    sigset_t set;
    sigemptyset(&set);
    EACH(number, fault_signals)
    {
        if (ignores)
            signal(*number, SIG_IGN);
        if (blocks)
            sigaddset(&set, *number);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    // A change between native and translated waits for transfers to end, and so comes too late.
    size_t count = 0;
    EACH(waiter, waiters)
    {
        if (ignores || blocks || !is_transfer(waiter))
            waiters[count++] = *waiter;
    }
    pthread_barrier_init(&all_started, NULL, (unsigned)count + 1);
    for (size_t i = 0; i < count; i++)
        pthread_create(&waiters[i].thread, NULL, wait_in_call, &waiters[i]);
    pthread_barrier_wait(&all_started);
    usleep(DISTURBED_MS * 1000);

    for (size_t i = 0; i < count && (ignores || blocks); i++) {
        EACH(number, fault_signals)
        pthread_kill(waiters[i].thread, *number);
    }
    if (strstr(disturbance, "gs"))
        syscall(SYS_arch_prctl, ARCH_SET_GS, &set);
    if (strstr(disturbance, "region") && argc > 2) {
        void *library = dlopen(argv[2], RTLD_NOW);
        ((void (*)(const char *))dlsym(library, "fathom_begin"))("late");
        ((void (*)(const char *))dlsym(library, "fathom_end"))("late");
    }

    for (struct waiter *waiter = waiters; waiter < waiters + count; waiter++) {
        pthread_join(waiter->thread, NULL);
        long late_ms = waiter->elapsed_ms - TIMEOUT_MS;
        printf("%s: %ld (%s), %s\n", waiter->name, waiter->result, strerror(waiter->error),
               late_ms < -EARLY_MS ? "early"
               : late_ms > LATE_MS ? "late"
                                   : "on time");
    }
    return 0;
}
