// What a program meets when glibc keeps threads and timers in libraries of their own. With
// -DLIBRARY this is a library whose constructor starts a thread, as OpenBLAS's does. The program
// waits for that thread's 1000 additions, uses a timer, and prints "ok".
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int join_early_thread(void);

#ifdef LIBRARY
static pthread_t thread;
static int saw_preload;

static void *add(void *unused)
{
    volatile double sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += 1;
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    saw_preload = getenv("LD_PRELOAD") != NULL;
    pthread_create(&thread, NULL, add, NULL);
}

int join_early_thread(void)
{
    return pthread_join(thread, NULL) || saw_preload;
}
#else
int main(void)
{
    // The oldest timer_create would fill only half of this.
    timer_t timer = (timer_t)-1;
    struct sigevent quiet = {.sigev_notify = SIGEV_NONE};
    if (join_early_thread() || timer_create(CLOCK_MONOTONIC, &quiet, &timer) != 0 ||
        timer_delete(timer) != 0)
        return 1;
    puts("ok");
    return 0;
}
#endif
