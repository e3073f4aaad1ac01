// Usage: idle_threads COUNT. Starts threads that sleep, and ends half a second later.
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
    usleep(500000);
    return 0;
}
