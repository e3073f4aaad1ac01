// Follows its arguments, so that a test can plant a known number of FLOPs in each process:
//   add N       N additions         thread N   N additions on a new thread
//   pid         prints the pid      wait       waits for a line or the end of standard input
//   touch MB    touches memory      exit N     ends with status N
//   fork K      a child takes the next K words, and is waited for
//   daemon K    the same, but it is left running
//   spawn K     the next K words are a command for posix_spawn
//   exec        the rest is a command
#define _GNU_SOURCE
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *add(void *count)
{
    volatile double sum = 0;
    for (long i = 0; i < (long)count; i++)
        sum += 1;
    return NULL;
}

static void follow(char **word, char **end);

static void start_child(char **word, long count, const char *how)
{
    pid_t child;
    if (strcmp(how, "spawn") == 0) {
        char **command = memcpy(calloc(count + 1, sizeof *word), word, count * sizeof *word);
        if (posix_spawn(&child, command[0], NULL, NULL, command, environ) != 0)
            exit(99);
    } else if ((child = fork()) == 0) {
        follow(word, word + count);
    }
    if (strcmp(how, "daemon") != 0)
        waitpid(child, NULL, 0);
}

static void follow(char **word, char **end)
{
    while (word < end) {
        const char *step = *word++;
        pthread_t thread;
        if (strcmp(step, "pid") == 0) {
            dprintf(STDOUT_FILENO, "%d\n", getpid());
        } else if (strcmp(step, "wait") == 0) {
            for (char c = 0; c != '\n' && read(STDIN_FILENO, &c, 1) == 1;)
                continue;
        } else if (strcmp(step, "exec") == 0) {
            *end = NULL;
            execv(*word, word);
            exit(99);
        } else if (strcmp(step, "add") == 0) {
            add((void *)atol(*word++));
        } else if (strcmp(step, "thread") == 0) {
            pthread_create(&thread, NULL, add, (void *)atol(*word++));
            pthread_join(thread, NULL);
        } else if (strcmp(step, "touch") == 0) {
            size_t size = (size_t)atol(*word++) << 20;
            explicit_bzero(malloc(size), size);
        } else if (strcmp(step, "exit") == 0) {
            exit(atoi(*word));
        } else {
            long count = atol(*word++);
            start_child(word, count, step);
            word += count;
        }
    }
    exit(0);
}

int main(int argc, char **argv)
{
    follow(argv + 1, argv + argc);
}
