// A program with no calls of any tool: 100 FLOPs, 20 in a thread and 3 in a child.
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static void *in_thread(void *unused)
{
    add_up(20);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    add_up(100);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        add_up(3);
        return 0;
    }
    wait(NULL);
    if (argc > 1)
        raise(SIGTERM);
    return 9;
}
