// The translator gives up at an awkward moment, and the program must not notice.
#include "scenario.h"

#include <asm/prctl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/time.h>

enum {
    MEGABYTE = 1 << 20
};

static void *hold_the_translators_lock(void *unused)
{
    for (;;)
        munmap(map_pages(1, PROT_READ | PROT_EXEC), PAGE);
    return unused;
}

SCENARIO(child_of_a_vfork_is_killed, 0)
{
    for (int i = 0; i < 100; i++) {
        pid_t child = vfork();
        if (child == 0) {
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 3000}, NULL);
            hold_the_translators_lock(NULL);
        }
        REQUIRE(status_of(child) == SIGALRM);
    }
}

SCENARIO(parent_of_a_vfork_is_killed, 0)
{
    enum {
        PARENTS = 20
    };
    int started[2], released[2], finished = 0;
    char byte = 0;
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && pipe(started) == 0 && pipe(released) == 0);
    for (int i = 0; i < PARENTS; i++) {
        pid_t parent = fork();
        if (parent == 0) {
            close(released[1]);
            start_thread(hold_the_translators_lock, NULL);
            if (vfork() == 0)
                _exit(write(started[1], &byte, 1) != 1 || read(released[0], &byte, 1) != 0);
        }
        REQUIRE(read(started[0], &byte, 1) == 1);
        usleep(10000);
        kill(parent, SIGKILL);
        status_of(parent);
    }
    close(released[1]);
    for (int status; wait(&status) > 0;)
        finished += status == 0;
    REQUIRE(finished == PARENTS);
}

static void leave_the_translator(void)
{
    REQUIRE(syscall(SYS_arch_prctl, ARCH_SET_GS, 0) == 0);
}

static volatile int stopping, handled;

static void count_signal(int signal, siginfo_t *info, void *context)
{
    __atomic_add_fetch(&handled, 1, __ATOMIC_RELAXED);
}

static void *churn(void *kind)
{
    static int sent;
    while (!stopping) {
        pid_t child;
        switch ((long)kind % 5) {
        case 0:
            pthread_join(start_thread((void *(*)(void *))strlen, ""), NULL);
            break;
        case 1:
            if ((child = fork()) == 0)
                _exit(7);
            REQUIRE(status_of(child) == 7 << 8);
            break;
        case 2:
            REQUIRE(system("exit 3") == 3 << 8);
            break;
        case 3:
            __atomic_add_fetch(&sent, 1, __ATOMIC_RELAXED);
            raise(SIGUSR1);
            break;
        default:
            REQUIRE(usleep(100) == 0);
        }
    }
    return &sent;
}

SCENARIO(leaving_among_busy_threads, 0)
{
    pthread_t threads[10];
    void *sent;
    handle(SIGUSR1, count_signal, 0);
    for (long i = 0; i < 10; i++)
        threads[i] = start_thread(churn, (void *)i);
    usleep(30000);
    leave_the_translator();
    usleep(10000);
    stopping = true;
    for (int i = 0; i < 10; i++)
        pthread_join(threads[i], &sent);
    REQUIRE(handled == *(int *)sent);
}

static void *write_much(void *fd)
{
    static char bytes[MEGABYTE];
    REQUIRE(write(*(int *)fd, bytes, sizeof bytes) == sizeof bytes);
    return NULL;
}

SCENARIO(leaving_during_a_long_write, 0)
{
    static char bytes[PAGE];
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pthread_t writer = start_thread(write_much, &ends[1]);
    ssize_t left = MEGABYTE - read(ends[0], bytes, sizeof bytes);
    leave_the_translator();
    while (left)
        left -= read(ends[0], bytes, sizeof bytes);
    pthread_join(writer, NULL);
}

static void *wait_with_all_blocked(void *ends)
{
    uint64_t all = UINT64_MAX;
    struct pollfd readable = {((int *)ends)[0], POLLIN};
    handled = true;
    REQUIRE(syscall(SYS_ppoll, &readable, 1, NULL, &all, sizeof all) == 1);
    return NULL;
}

SCENARIO(leaving_while_a_thread_blocks_everything, 0)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pthread_t waiter = start_thread(wait_with_all_blocked, ends);
    while (!handled)
        usleep(10000);
    leave_the_translator();
    REQUIRE(write(ends[1], "", 1) == 1);
    pthread_join(waiter, NULL);
}

static void *wait_until_stopping(void *unused)
{
    while (!stopping)
        usleep(1000);
    return unused;
}

SCENARIO(filter_for_all_threads, 0)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_arch_prctl, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    pthread_t threads[30];
    for (int i = 0; i < 30; i++)
        threads[i] = start_thread(wait_until_stopping, NULL);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                    &(struct sock_fprog){4, rules}) == 0);
    stopping = true;
    for (int i = 0; i < 30; i++)
        pthread_join(threads[i], NULL);
}
