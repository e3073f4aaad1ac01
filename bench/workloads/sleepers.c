// Usage: sleepers PROCESSES THREADS. Starts that many of each, which wake once a second. It says
// when all are there, and they end with its input.
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

static void *doze(void *unused)
{
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 1000) == 0)
        ;
    return unused;
}

int main(int argc, char **argv)
{
    for (long count = number_argument(argc, argv, 1); count > 1; count--) {
        pid_t child = fork();
        if (child <= 0)
            return child < 0 || doze(NULL);
    }
    for (long count = number_argument(argc, argv, 2); count > 1; count--)
        if (pthread_create(&(pthread_t){0}, NULL, doze, NULL))
            return 1;
    puts("ready");
    fflush(stdout);
    doze(NULL);
    while (wait(NULL) > 0)
        ;
    return 0;
}
