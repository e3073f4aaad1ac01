// A program of scenarios runs the one that its first argument names. Each is compared with its own
// native run, and declares the work that it does in all its threads and processes. The work is x87
// additions, which libc never makes, so their count is known.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BROKEN = 99,
    PAGE = 4096
};

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(name, total_work)                                                            \
    static void name(void);                                                                   \
    __attribute__((used, section("scenarios"))) static struct scenario name##_entry = {#name, \
                                                                                       name}; \
    static void name(void)

#define REQUIRE(condition)                                                           \
    do {                                                                             \
        if (!(condition)) {                                                          \
            printf("line %d: not %s (%s)\n", __LINE__, #condition, strerror(errno)); \
            _exit(BROKEN);                                                           \
        }                                                                            \
    } while (0)

static char **arguments;

__attribute__((noinline, unused)) static void work(long additions)
{
    for (long i = 0; i < additions; i++)
        __asm__ volatile("fld1; fld1; faddp; fstp %%st(0)" ::: "memory");
}

static inline int status_of(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child);
    return status;
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static inline void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    REQUIRE(sigaction(signal, &action, NULL) == 0);
}

static inline uint8_t *map_pages(size_t count, int protection)
{
    void *pages = mmap(NULL, count * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    return (uint8_t *)pages;
}

int main(int argc, char **argv)
{
    extern struct scenario __start_scenarios[], __stop_scenarios[];
    arguments = argv;
    setvbuf(stdout, NULL, _IONBF, 0);
    for (struct scenario *each = __start_scenarios; argc > 1 && each < __stop_scenarios; each++) {
        if (strcmp(each->name, argv[1]) == 0) {
            each->run();
            return 0;
        }
    }
    return BROKEN;
}
