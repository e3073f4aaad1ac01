// Usage: main_exits MILLISECONDS [PLUGIN]
// The main thread ends at once. Another then prints the pid, sleeps, fills memory, writes, and
// works in its own `burn` or that of a plug-in.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef FILLED_MB
#define FILLED_MB 48
#endif

void burn(long milliseconds);

static pthread_t main_thread;
static char filled[FILLED_MB << 20];

static __attribute__((noinline)) void nap(void)
{
    if (usleep(400000) != 0)
        abort();
}

static void *survivor(void *arguments)
{
    char **argv = arguments;
    pthread_join(main_thread, NULL);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    nap();
    memset(filled, 1, sizeof filled);
    if (write(open("/dev/null", O_WRONLY), filled, sizeof filled) != sizeof filled)
        abort();
    void (*work)(long) = burn;
#ifndef STATIC
    if (argv[2])
        work = (void (*)(long))dlsym(dlopen(argv[2], RTLD_NOW), "burn");
#endif
    work(strtol(argv[1], NULL, 10));
    exit(0);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    main_thread = pthread_self();
    if (argc < 2 || pthread_create(&thread, NULL, survivor, argv) != 0)
        return 1;
#ifdef STATIC
    // The collector attaches to a static program from outside, and must see this thread's end.
    usleep(300000);
#endif
    pthread_exit(NULL);
}
