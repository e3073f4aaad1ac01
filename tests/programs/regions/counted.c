// counted CALLS TURNS: regions around a loop of two instructions, on AArch64. Half-way it closes
// every descriptor. It prints what its own readings make of one more loop, and how many times it
// called read.
#define _GNU_SOURCE
#include <fathom.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long calls, turns;

static inline void turn(long left)
{
    __asm__ volatile("1: subs %0, %0, 1\n b.gt 1b" : "+r"(left) : : "cc");
}

static void *mark(void *label)
{
    for (long i = 0; i < calls; i++) {
        fathom_begin("empty");
        fathom_end("empty");
        fathom_begin(label);
        turn(turns);
        if (i == calls / 2 && gettid() == getpid())
            closefrom(3);
        fathom_end(label);
    }
    return NULL;
}

static long reads_so_far(void)
{
    long count = -1;
    FILE *file = fopen("/proc/self/io", "r");
    if (!file || fscanf(file, "rchar: %*d wchar: %*d syscr: %ld", &count) != 1)
        exit(1);
    fclose(file);
    return count;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    calls = atol(argv[1]);
    turns = atol(argv[2]);
    pthread_t thread;
    pthread_create(&thread, NULL, mark, "thread");
    pthread_join(thread, NULL);
    mark("main");

    int counter = fathom_counter("instructions");
    int64_t before, after;
    fathom_read(&counter, 1, &before);
    turn(turns);
    fathom_read(&counter, 1, &after);
    printf("%ld %ld\n", after < 0 ? -1 : (long)(after - before), reads_so_far());
}
