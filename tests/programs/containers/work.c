// Does known work in a thread, and with "family" also in a forked child and in a new image, which
// is started with no environment and no descriptors but the standard ones.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS = 100000
};

static volatile double sum;

__attribute__((noinline)) static void *add_up(void *unused)
{
    for (int i = 0; i < STEPS; i++)
        sum += 0.5; // adding
    return unused;
}

__attribute__((noinline)) static void spin(double seconds)
{
    for (struct timespec now = {0}; (double)now.tv_sec + 1e-9 * (double)now.tv_nsec < seconds;) {
        for (volatile int i = 0; i < STEPS; i++) {
        }
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    }
}

int main(int argc, char **argv)
{
    const char *task = argc > 1 ? argv[1] : "";
    pthread_t thread;
    if (pthread_create(&thread, NULL, add_up, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    if (strcmp(task, "spin") == 0)
        spin(strtod(argv[2], NULL));
    if (strcmp(task, "die") == 0)
        raise(SIGKILL);
    if (strcmp(task, "family") != 0)
        return 0;
    if (fork() == 0) {
        for (int fd = 3; fd < 2000; fd++)
            close(fd);
        add_up(NULL);
        execve(argv[0], (char *[]){argv[0], NULL}, (char *[]){NULL});
        return 1;
    }
    int status;
    return wait(&status) < 0 || status != 0;
}
