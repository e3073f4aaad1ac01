// signal_limit LIMIT WHAT: with 20 threads, makes timers or queues signals until the kernel
// refuses, and prints how many it got. A LIMIT other than "inherited" is set once the threads run.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 20
};

static pthread_barrier_t all_started;

static void *idle(void *unused)
{
    pthread_barrier_wait(&all_started);
    pause();
    return unused;
}

static int take_one(const char *what)
{
    if (strcmp(what, "timers") == 0)
        return timer_create(CLOCK_MONOTONIC, NULL, &(timer_t){0});
    if (strcmp(what, "signals") == 0)
        return sigqueue(getpid(), SIGRTMIN, (union sigval){0});
    if (strcmp(what, "thread_signals") == 0)
        return pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){0});
    return raise(SIGRTMIN);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    pthread_barrier_init(&all_started, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    pthread_barrier_wait(&all_started);
    rlim_t limit = strtoul(argv[1], NULL, 10);
    if (strcmp(argv[1], "inherited") != 0)
        setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){limit, limit});
    int count = 0;
    while (take_one(argv[2]) == 0)
        count++;
    printf("%d\n", count);
    return 0;
}
