// easily_missed WHAT: uses threads and processes that do not start in the usual way.
#define _GNU_SOURCE
#include <aio.h>
#include <ctype.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cpu_spell.h"

enum {
    WORK_MS = 300,
    CHILDREN = 50,
};

static sem_t done;

__attribute__((noinline)) static void hidden_work(void)
{
    for (struct cpu_spell spell = cpu_spell_of_ms(WORK_MS); cpu_spell_lasts(&spell);)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void on_event(union sigval letter)
{
    hidden_work();
    // These need the thread's tables of characters.
    printf("%c %d\n", toupper(letter.sival_int), !!isalpha(letter.sival_int));
    sem_post(&done);
}

static void notify_in_thread(int by_timer)
{
    struct aiocb request = {
        .aio_fildes = open("/dev/null", O_RDONLY),
        .aio_sigevent = {.sigev_notify = SIGEV_THREAD,
                         .sigev_notify_function = on_event,
                         .sigev_value.sival_int = 'a'},
    };
    timer_t timer;
    sem_init(&done, 0, 0);
    if (by_timer) {
        timer_create(CLOCK_MONOTONIC, &request.aio_sigevent, &timer);
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000}, NULL);
    } else {
        aio_read(&request);
    }
    sem_wait(&done);
}

static void kill_at_birth(int spawns)
{
    for (int i = 0; i < CHILDREN; i++) {
        pid_t child = -1;
        if (spawns)
            posix_spawnp(&child, "sleep", NULL, NULL, (char *[]){"sleep", "60", NULL}, environ);
        else if ((child = fork()) == 0)
            pause();
        if (child < 0)
            exit(1);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
}

static int in_raw_thread(void *flag)
{
    hidden_work();
    *(volatile int *)flag = 1;
    return 0;
}

static void start_raw_thread(void)
{
    static _Alignas(16) char stack[1 << 16];
    volatile int has_ended = 0;
    clone(in_raw_thread, stack + sizeof stack,
          CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, (void *)&has_ended);
    while (!has_ended)
        usleep(10000);
}

static void start_raw_child(void)
{
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
        hidden_work();
        syscall(SYS_exit_group, 0);
    }
    wait(NULL);
}

// Any seccomp filter makes the translator leave, and the agent stop.
static void work_in_sandbox(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow});
    hidden_work();
}

int main(int argc, char **argv)
{
    const char *what = argc == 2 ? argv[1] : "";
    if (strcmp(what, "timer") == 0 || strcmp(what, "aio") == 0)
        notify_in_thread(what[0] == 't');
    else if (strcmp(what, "forks") == 0 || strcmp(what, "spawns") == 0)
        kill_at_birth(what[0] == 's');
    else if (strcmp(what, "raw_thread") == 0)
        start_raw_thread();
    else if (strcmp(what, "raw_child") == 0)
        start_raw_child();
    else if (strcmp(what, "sandbox") == 0)
        work_in_sandbox();
    else
        hidden_work();
    return 0;
}
