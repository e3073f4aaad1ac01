// Usage: idle_threads COUNT SECONDS. Starts threads that sleep, and ends that much later.
#include <pthread.h>
#include <unistd.h>

#include "common.h"

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    for (long count = number_argument(argc, argv, 1); count > 0; count--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, idle, NULL))
            return 1;
    }
    sleep((unsigned)number_argument(argc, argv, 2));
    return 0;
}
