// Spends known times in known calling contexts. Waits print how long they really took.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "planted.h"

FRAME static void heavy(void)
{
    burn(0.45);
}

FRAME static void light(void)
{
    burn(0.15);
}

FRAME static void middle(void)
{
    heavy();
}

FRAME static void split(void)
{
    middle();
    light();
}

static void print_since(const char *name, double start)
{
    printf("%s %f\n", name, seconds_on(CLOCK_MONOTONIC) - start);
    fflush(stdout);
}

FRAME static void nap(void)
{
    double start = seconds_on(CLOCK_MONOTONIC);
    usleep(400000);
    print_since("nap", start);
}

FRAME static void *write_late(void *fds)
{
    usleep(300000);
    CHECK(write(((int *)fds)[1], "", 1) == 1);
    return NULL;
}

FRAME static void await_pipe(void)
{
    int fds[2];
    char byte;
    pthread_t writer;
    CHECK(pipe(fds) == 0 && pthread_create(&writer, NULL, write_late, fds) == 0);
    double start = seconds_on(CLOCK_MONOTONIC);
    CHECK(read(fds[0], &byte, 1) == 1);
    print_since("await_pipe", start);
    pthread_join(writer, NULL);
}

FRAME static void waits(void)
{
    nap();
    light();
    await_pipe();
}

FRAME static double doze(void)
{
    double start = seconds_on(CLOCK_MONOTONIC);
    usleep(1000);
    return seconds_on(CLOCK_MONOTONIC) - start;
}

// Each wait is much shorter than the time between samples.
FRAME static void short_waits(void)
{
    double total = 0;
    for (int i = 0; i < 400; i++) {
        total += doze();
        burn(0.001);
    }
    printf("doze %f\n", total);
}

FRAME static void *heavy_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "heavy one");
    heavy();
    return unused;
}

FRAME static void *idle_thread(void *unused)
{
    pause();
    return unused;
}

// So that the threads preempt each other.
static void keep_to_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

FRAME static void *read_zeros(void *unused)
{
    char block[16384];
    int zeros = open("/dev/zero", O_RDONLY);
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.2)
        CHECK(read(zeros, block, sizeof block) > 0);
    close(zeros);
    return unused;
}

// Both threads are nearly always in a system call, and neither call ever blocks.
FRAME static void crowded_calls(void)
{
    pthread_t readers[2];
    keep_to_one_cpu();
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&readers[i], NULL, read_zeros, NULL) == 0);
    for (int i = 0; i < 2; i++)
        pthread_join(readers[i], NULL);
}

FRAME static void threads(void)
{
    pthread_t worker, idler;
    keep_to_one_cpu();
    CHECK(pthread_create(&idler, NULL, idle_thread, NULL) == 0);
    CHECK(pthread_create(&worker, NULL, heavy_thread, NULL) == 0);
    light();
    pthread_join(worker, NULL);
}

FRAME static void forked(void)
{
    burn(0.15);
}

FRAME static void started(void)
{
    burn(0.15);
}

FRAME static void children(void)
{
    char self[4096] = "", command[4200];
    char *words[] = {self, "started", NULL}, *no_environment[] = {NULL};
    pid_t child;
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    if (fork() == 0) {
        forked();
        _exit(0);
    }
    wait(NULL);
    CHECK(posix_spawn(&child, self, NULL, NULL, words, no_environment) == 0);
    wait(NULL);
    snprintf(command, sizeof command, "'%s' started", self);
    CHECK(system(command) == 0);
    execv(self, words);
}

FRAME static void handler(int number)
{
    (void)number;
    burn(0.2);
}

FRAME static void signalled(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

// As Fortran's automatic arrays make them.
FRAME static void large_inner(void)
{
    volatile char array[700000];
    array[0] = 1;
    burn(0.6 * array[0]);
}

FRAME static void large_frames(void)
{
    volatile char array[900000];
    array[0] = 1;
    large_inner();
    (void)array[0];
}

FRAME static void descend(int depth)
{
    volatile char padding[200];
    padding[0] = 0;
    if (depth)
        descend(depth - 1 + padding[0]);
    else
        burn(0.2);
}

FRAME static void too_deep(void)
{
    descend(10000);
}

FRAME static long fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

FRAME static void recursion(void)
{
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.6)
        fibonacci(31);
}

// Nearly all of its time is in a PLT stub, libc and the vdso.
FRAME static void clock_reads(void)
{
    for (int i = 0; i < 8000000; i++)
        seconds_on(CLOCK_MONOTONIC);
}

// The second library gets the addresses of the first.
FRAME static void libraries(void)
{
    const char *paths[] = {getenv("FIRST_LIBRARY"), getenv("SECOND_LIBRARY")};
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(paths[i], RTLD_NOW);
        CHECK(library);
        ((void (*)(void))dlsym(library, "enter"))();
        dlclose(library);
    }
}

// By a call that goes round libc, which would leave the sampling signal alone.
FRAME static void deaf(void)
{
    unsigned long all = ~0UL;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    burn(0.6);
}

// Tells when it has begun, and works until the test has stopped the collector and said so.
FRAME static void unattended(void)
{
    char byte;
    puts("ready");
    fflush(stdout);
    CHECK(read(STDIN_FILENO, &byte, 1) == 1);
    for (int i = 0; i < 6; i++)
        descend(400);
    puts("done");
    fflush(stdout);
    CHECK(read(STDIN_FILENO, &byte, 1) == 1);
    light();
}

MAIN_WITH_SCENARIOS(SCENARIO(split), SCENARIO(waits), SCENARIO(short_waits), SCENARIO(threads),
                    SCENARIO(children), SCENARIO(started), SCENARIO(signalled),
                    SCENARIO(large_frames), SCENARIO(too_deep), SCENARIO(recursion),
                    SCENARIO(clock_reads), SCENARIO(libraries), SCENARIO(deaf),
                    SCENARIO(unattended), SCENARIO(crowded_calls))
