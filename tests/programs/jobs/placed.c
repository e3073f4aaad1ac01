// Follows its arguments, so that a test knows where it ran and what it took:
//   spin CPU     a new thread is bound to the CPU and computes until the end
//   hop N        the first thread moves N times between the first two CPUs that it may use
//   touch MB     keeps that much memory       write MB     writes to a file, and reads half back
//   wait         prints a line, and waits for the end of standard input
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void bind_to(size_t cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        exit(99);
}

static void *spin(void *cpu)
{
    bind_to((size_t)cpu);
    for (volatile unsigned long turns = 0;;)
        turns++;
    return NULL;
}

static void hop(size_t count)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    size_t cpus[2] = {0};
    for (size_t cpu = 0, found = 0; found < 2 && cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            cpus[found++] = cpu;
    }
    for (size_t i = 0; i <= count; i++)
        bind_to(cpus[i % 2]);
}

static void write_and_read(size_t megabytes)
{
    static char block[1 << 20];
    int fd = open(".", O_TMPFILE | O_RDWR, 0600);
    for (size_t i = 0; i < megabytes; i++) {
        if (write(fd, block, sizeof block) < 0 || (i % 2 && pread(fd, block, sizeof block, 0) < 0))
            exit(99);
    }
}

int main(int argc, char **argv)
{
    static void *kept;
    for (int i = 1; i < argc; i++) {
        const char *step = argv[i];
        if (strcmp(step, "wait") == 0) {
            dprintf(STDOUT_FILENO, "%d\n", getpid());
            while (getchar() != EOF)
                continue;
            continue;
        }
        size_t number = strtoul(argv[++i], NULL, 10);
        pthread_t thread;
        if (strcmp(step, "spin") == 0)
            pthread_create(&thread, NULL, spin, (void *)number);
        else if (strcmp(step, "hop") == 0)
            hop(number);
        else if (strcmp(step, "write") == 0)
            write_and_read(number);
        else
            explicit_bzero(kept = malloc(number << 20), number << 20);
    }
    return 0;
}
